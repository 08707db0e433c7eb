package report

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/kinds/view"
)

const (
	// closingRoom is kept for the end of a page that is cut.
	closingRoom  = 200
	maxCellRunes = 4000
	maxValue     = 200
)

// markup matches what HTML or Markdown gives a meaning. A blank line would end the HTML block.
var markup = regexp.MustCompile("[&<>\"`*\\[\\]|\\\\~$\n]")

// publication has what a comment and a step summary share. More people read those than the job's log, so it also masks the values from the environment.
type publication struct{ *printer }

// published is for the end of the run, when every value to mask is known.
func (p *printer) published() publication {
	options := p.Options
	options.Secrets = p.Secrets.ForPublication()
	return publication{&printer{Options: options, now: p.now, severalNamespaces: p.severalNamespaces}}
}

func (p publication) heading(outcome fleet.Outcome) string {
	title := "kpatch"
	if p.isPreview() {
		title = "kpatch preview (nothing was written)"
	}
	heading := "\n### " + title + ": " + p.summary(outcome) + "\n\n"
	if outcome.Unchecked {
		heading += "> Note: " + uncheckedNote + ".\n\n"
	}
	return heading
}

// table is an HTML block, since GitHub reads no Markdown inside one and makes no links inside <pre>.
func (p publication) table(outcome fleet.Outcome, room int) string {
	var page strings.Builder
	page.WriteString(p.heading(outcome))
	if outcome.Err != nil {
		page.WriteString(preformatted(p.block(outcome.Err.Error())) + "\n\n")
	}
	if len(outcome.Results) == 0 {
		return page.String()
	}
	page.WriteString("<table>\n<tr><th>Object</th><th>Result</th><th>Changes</th><th>Details</th></tr>\n")
	scrub := p.newScrubber()
	for i, result := range failuresFirst(outcome.Results) {
		row := p.row(result, scrub)
		if page.Len()+len(row)+closingRoom > room {
			fmt.Fprintf(&page, "<tr><td colspan=\"4\">cut to fit GitHub's limit, which leaves out %d more</td></tr>\n", len(outcome.Results)-i)
			break
		}
		page.WriteString(row)
	}
	return page.String() + "</table>\n\n"
}

func failuresFirst(results []*fleet.Result) []*fleet.Result {
	failed := where(results, func(result *fleet.Result) bool { return result.Err != nil })
	return append(failed, where(results, func(result *fleet.Result) bool { return result.Err == nil })...)
}

func (p publication) row(result *fleet.Result, scrub scrubber) string {
	e := scrub.entry(result)
	changes := mapped(e.Changes, func(c change) string {
		return scrub.text(c.Path) + ": " + shownValue(c.From) + " → " + shownValue(c.To)
	})
	details := view.Join("\n", cmp.Or(e.Error, e.Message), strings.Join(e.Notes, "\n"), p.diagnosis(result.Diagnosis))
	if p.Layout == Table {
		// A row of status has no changes to tell its patch by.
		details = view.Join("\n", view.Join(" by ", scrub.text(e.Patch), e.AppliedBy), fleet.ShortCommit(e.Commit), e.Reason, details)
	}
	cells := []string{
		scrub.text(p.label(result.Context, result.Ref)), view.Join(", ", p.hedged(p.action(result)), string(e.State), scrub.text(standing(result))),
		strings.Join(changes, "\n"), details,
	}
	return "<tr><td>" + strings.Join(mapped(mapped(cells, escape), preformatted), "</td><td>") + "</td></tr>\n"
}

func shownValue(value *any) string {
	if value == nil {
		return "(absent)"
	}
	text, _ := toJSON(*value, "")
	return clip(strings.TrimSpace(text), maxValue)
}

func preformatted(text string) string {
	if text == "" {
		return ""
	}
	return "<pre>" + markup.ReplaceAllStringFunc(clip(text, maxCellRunes), func(c string) string { return fmt.Sprintf("&#%d;", c[0]) }) + "</pre>"
}

func clip(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit]) + "…"
	}
	return text
}
