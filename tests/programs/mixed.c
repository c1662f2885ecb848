// SPDX-License-Identifier: GPL-2.0
/* For x86-64. With -O0, the functions lie in this order. */
asm(".text\n.globl sizeless\n.type sizeless, @function\nsizeless: nop; nop; ret");

static int hidden(void)
{
	return 0;
}

int main(void)
{
	return hidden();
}
