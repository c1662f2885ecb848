// SPDX-License-Identifier: GPL-2.0
// Usage: node --expose-gc churn.js PHASES MILLISECONDS
// Each phase compiles functions named after it, runs them, and lets them be collected, so that
// later ones take their addresses. The thread's name tells which phase a sample is of.
const fs = require("fs");
const [phases, ms] = process.argv.slice(2).map(Number);

function phase(number) {
	const hot = new Function(`return function phase_${number}_hot(n) {
		let sum = ${number};
		for (let i = 0; i < n; i++)
			sum = (sum * 31 + i) | 0;
		return sum;
	}`)();

	fs.writeFileSync("/proc/self/comm", `phase_${number}`);
	for (const start = process.cpuUsage(); process.cpuUsage(start).user < ms * 1000;)
		hot(200000);
}

for (let number = 0; number < phases; number++) {
	phase(number);
	gc();
}
