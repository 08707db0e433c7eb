package report

import (
	"fmt"
	"strings"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait"
)

// diagnosis words the findings as lines that are safe to print.
func (p *printer) diagnosis(findings []wait.Finding) string {
	var lines []string
	for _, finding := range findings {
		indent := ""
		if len(finding.Pods) > 0 {
			lines, indent = append(lines, p.line(headline(finding))), "  "
		}
		if finding.Message != "" {
			lines = append(lines, indent+p.line(finding.Message))
		}
		for _, event := range finding.Events {
			lines = append(lines, indent+p.line("event "+event.Reason+": "+event.Message))
		}
		if len(finding.Logs) > 0 {
			lines = append(lines, indent+"last log lines:", indent+"| "+hang(p.block(strings.Join(finding.Logs, "\n")), indent+"| "))
		}
	}
	return strings.Join(lines, "\n")
}

// headline reads "pod web-1 and 2 more, container app, on node-1: CrashLoopBackOff (exit code 1, 3 restarts)".
func headline(finding wait.Finding) string {
	where := "pod " + finding.Pods[0]
	if finding.PodCount > 1 {
		where += fmt.Sprintf(" and %d more", finding.PodCount-1)
	}
	if finding.Container != "" {
		where += ", container " + finding.Container
	}
	if finding.Node != "" {
		where += ", on " + finding.Node
	}
	var details []string
	if finding.ExitCode != nil {
		details = append(details, fmt.Sprintf("exit code %d", *finding.ExitCode))
	}
	if finding.Restarts > 0 {
		details = append(details, view.Counted(finding.Restarts, "restart"))
	}
	if where = view.Join(": ", where, finding.Reason); len(details) > 0 {
		where += " (" + strings.Join(details, ", ") + ")"
	}
	return where
}
