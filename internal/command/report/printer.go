package report

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/kube/object"
)

// A printer is what all the outputs of a run share: its options, stderr, and the way to name objects and to quote foreign text.
type printer struct {
	Options
	stderr *console
	now    func() time.Time
	// mutex guards every output, since they all write to stderr.
	mutex sync.Mutex
	// severalNamespaces is set once it is known that the run spans them.
	severalNamespaces bool
}

func (p *printer) noticeNamespaces(results []*fleet.Result) {
	p.severalNamespaces = p.severalNamespaces || spansNamespaces(results, placeOf)
}

func placeOf(result *fleet.Result) (context, namespace string) {
	return result.Context, result.Namespace
}

// spansNamespaces reports whether any one context has items in two namespaces.
func spansNamespaces[T any](items []T, placeOf func(T) (context, namespace string)) bool {
	seen := map[string]string{}
	for _, item := range items {
		context, namespace := placeOf(item)
		if seen[context] == "" {
			seen[context] = namespace
		} else if namespace != "" && namespace != seen[context] {
			return true
		}
	}
	return false
}

// label names an object in a form that kubectl takes. With no kind, as for a patch that never found one, it names at most the context.
func (p *printer) label(context string, ref object.Ref) string {
	if ref.Kind == "" && context != "" {
		return "context " + oneLine(context)
	}
	if ref.Kind == "" {
		return ""
	}
	label := ref.String()
	if p.severalNamespaces && ref.Namespace != "" {
		label += " -n " + ref.Namespace
	}
	if context != "" {
		label += " --context " + context
	}
	return oneLine(label)
}

// block makes free text safe to print. It may span lines.
func (p *printer) block(text string) string {
	return escape(strings.TrimRight(p.Secrets.Redact(text), "\r\n"))
}

// line makes free text safe to print in one line.
func (p *printer) line(text string) string { return oneLine(p.Secrets.Redact(text)) }

func (p *printer) printLevelled(level, safeText string) {
	colour := map[string]ansi.BasicColor{"error": ansi.Red, "warning": ansi.Yellow, "note": ansi.Cyan}[level]
	p.stderr.println(p.stderr.paint(colour, level+":") + " " + hang(safeText, "  "))
}

func (p *printer) stamp() string { return "[" + clock(p.now().Sub(p.Began)) + "] " }

// clock reads "1:05".
func clock(elapsed time.Duration) string {
	seconds := int(elapsed.Seconds())
	return fmt.Sprintf("%d:%02d", seconds/60, seconds%60)
}
