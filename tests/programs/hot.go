// SPDX-License-Identifier: GPL-2.0
// Spins in main.stir for ever.
package main

//go:noinline
func stir(sum int) int {
	for i := 0; i < 1000000; i++ {
		sum = sum*31 + i
	}
	return sum
}

func main() {
	println("ready")
	for sum := 0; ; {
		sum = stir(sum)
	}
}
