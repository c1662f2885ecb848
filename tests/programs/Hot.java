// SPDX-License-Identifier: GPL-2.0
// Usage: java Hot ROUNDS
public class Hot {
	static int stir(int sum) {
		for (int i = 0; i < 100000; i++)
			sum = sum * 31 + i;
		return sum;
	}

	public static void main(String[] args) throws Exception {
		int sum = 0;

		for (int round = Integer.parseInt(args[0]); round > 0; round--)
			sum = stir(sum);
		System.out.println("ready " + sum);
		System.in.read();
	}
}
