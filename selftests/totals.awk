# SPDX-License-Identifier: GPL-2.0
#
# Sum up the output of kselftest's runner, and fail unless it shows a clean run.
# The runner prefixes a program's own lines with "# ".
# For a log that runs each case several times, -v unrun=N gives the number that never ran.

/^1\.\.[0-9]+$/ { planned = substr($0, 4) + 0 }
/^# ok .*# SKIP/ { skipped++; cases++; next }
/^# ok / { passed++; cases++ }
/^# not ok / { failed++; cases++; explained = 1 }

/^(not )?ok / {
	if (/^not/)
		failed += !explained
	else if (!cases && /# SKIP/)
		skipped++
	else if (!cases)
		passed++
	finished++
	cases = explained = 0
}

END {
	failed += planned > finished
	printf "%d passed, %d failed, %d skipped\n", passed, failed, unrun == "" ? skipped : unrun
	exit failed || !passed
}
