// SPDX-License-Identifier: GPL-2.0
// Calls each function as often as its comment says.
namespace shop {
struct Till {
	long total = 0;

	void ring(int pence) { total += pence; }			// 3
	void ring(long pounds, int pence) { total += pounds + pence; }	// 5
	void ring_off() { total = 0; }					// 1
	void operator+=(int pence) { total += pence; }			// 2
};

template <typename Coin> Coin count(Coin coin) { return coin; }		// 1 for each of two
}

int main()
{
	shop::Till till;

	for (int i = 0; i < 3; i++)
		till.ring(i);
	for (int i = 0; i < 5; i++)
		till.ring(i, i);
	till += shop::count(1);
	till += shop::count('a');
	till.ring_off();
}
