# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Turns a guest's console into lines of "PASS|FAIL|SKIP kernel job: what".
# The details of a failure follow it, indented.

function result(verdict, what) {
	print verdict, kernel, job ": " what
	results[job]++
	if (verdict == "FAIL") {
		failures[job]++
		printf "%s    (%s:%d)\n", details, file, NR
	}
	details = ""
	kept = 0
}

function ktap(line,    verdict) {
	verdict = line ~ /^ *not ok/ ? "FAIL" : line ~ /# SKIP/ ? "SKIP" : "PASS"
	sub(/^ *(not )?ok [0-9]+ (- )?/, "", line)
	result(verdict, line)
}

# One failure for each job that the kernel complained about, with its first report.
function flush_report() {
	if (report != "") {
		details = report
		result("FAIL", "the kernel reported a fault")
	}
	report = ""
	report_lines = 0
}

BEGIN {
	job = "boot"
	fault = "WARNING:|BUG[: ]|UBSAN:|Oops|Kernel panic|ODEBUG:|INFO: (task|rcu|trying|possible)|" \
		"detected stall|Call [Tt]race:|unreferenced object|Objects remaining|cut here"
}

{
	# A script's unfinished line can precede a kernel message.
	from_kernel = match($0, /\[ *[0-9]+\.[0-9]+\] /)
	line = from_kernel ? substr($0, RSTART + RLENGTH) : $0
}

line ~ /^iba-guest: begin / {
	flush_report()
	job = substr(line, 18)
	details = ""
	cases = kept = 0
	next
}

line ~ /^iba-guest: end / {
	status = substr(line, 16)
	ended[job] = 1
	if (status == 77)
		result("SKIP", "skipped")
	else if (status != 0 && !failures[job])
		result("FAIL", "exit status " status)
	else if (job ~ /_test$/ && !results[job])
		result("FAIL", "the module ran no test")
	else if (job != "shutdown" && !results[job])
		result("PASS", "exit status 0")
	next
}

line ~ /^iba-guest: (hang|fault): / {
	result("FAIL", substr(line, 12))
	next
}

from_kernel && job != "boot" && (report != "" || line ~ fault) && report_lines++ < 45 {
	report = report "    " line "\n"
}

# Cases are indented once. A suite's own line matters only if no case explains it.
from_kernel && line ~ /^    (not )?ok [0-9]+ / {
	cases++
	ktap(line)
	next
}

from_kernel && line ~ /^(not )?ok [0-9]+ / {
	if (!cases || (line ~ /^not/ && !failures[job]))
		ktap(line)
	cases = 0
	next
}

{
	details = details "    " line "\n"
	if (++kept > 30)
		details = substr(details, index(details, "\n") + 1)
}

END {
	flush_report()
	count = split(jobs " shutdown", expected, " ")
	for (i = 1; i <= count; i++) {
		job = expected[i]
		if (!ended[job] && (job != "shutdown" || !unfinished++))
			result("FAIL", "did not run to its end")
		if (!ended[job])
			unfinished++
	}
}
