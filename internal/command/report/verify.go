package report

import (
	"bufio"
	"io"
	"strings"

	"kpatch.io/kpatch/internal/kinds/view"
)

const (
	// keptLines is how much of a failed check's output its error repeats.
	keptLines = 5
	// longestLine bounds the memory that a command's output takes.
	longestLine = 1 << 20
)

// ShowCheck passes the output of the user's check on to stderr as it comes, and returns its last lines.
// The output may quote the cluster, so it is masked and escaped like any other text.
func (r *Reporter) ShowCheck(context string, output io.Reader) (last string) {
	var kept []string
	lines := bufio.NewReaderSize(output, longestLine)
	for {
		line, _, err := lines.ReadLine()
		if err != nil {
			return strings.Join(kept, "\n")
		}
		if text := string(line); strings.TrimSpace(text) != "" {
			r.printCheckLine(context, text)
			kept = append(kept[max(len(kept)+1-keptLines, 0):], clip(r.Secrets.Redact(text), maxCellRunes))
		}
	}
}

func (r *Reporter) printCheckLine(context, text string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if !r.Quiet {
		r.stderr.println(r.stamp() + view.Join(" --context ", "verify", oneLine(context)) + ": " + r.block(text))
	}
}
