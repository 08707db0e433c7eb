package report

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/kinds/view"
)

const (
	// GitHub drops a step's whole summary past this size, whoever wrote to it.
	maxStepSummary = 1 << 20
	// closingRoom is kept for the end of the table.
	closingRoom  = 200
	maxCellRunes = 4000
	maxValue     = 200
)

// markup matches what HTML or Markdown gives a meaning. A blank line would end the HTML block.
var markup = regexp.MustCompile("[&<>\"`*\\[\\]|\\\\~$\n]")

// stepSummary is the table of results on the page of a GitHub Actions run.
type stepSummary struct{ *printer }

func (s stepSummary) write(outcome fleet.Outcome) (err error) {
	if s.GitHub == nil || s.GitHub.SummaryFile == "" || s.Layout == Manifests {
		return nil
	}
	file, err := os.OpenFile(s.GitHub.SummaryFile, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	room := maxStepSummary - int(info.Size())
	summary := s.page(outcome, room)
	if len(summary) >= room {
		return errors.New("it has reached GitHub's limit of 1 MiB")
	}
	_, err = file.WriteString(summary)
	return err
}

// page is an HTML block, since GitHub reads no Markdown inside one and makes no links inside <pre>.
func (s stepSummary) page(outcome fleet.Outcome, room int) string {
	var page strings.Builder
	title := "kpatch"
	if s.isPreview() {
		title = "kpatch preview (nothing was written)"
	}
	page.WriteString("\n### " + title + ": " + s.summary(outcome) + "\n\n")
	if outcome.Err != nil {
		page.WriteString(preformatted(s.block(outcome.Err.Error())) + "\n\n")
	}
	if len(outcome.Results) == 0 {
		return page.String()
	}
	page.WriteString("<table>\n<tr><th>Object</th><th>Result</th><th>Changes</th><th>Details</th></tr>\n")
	scrub := s.newScrubber()
	for i, result := range failuresFirst(outcome.Results) {
		row := s.row(result, scrub)
		if page.Len()+len(row)+closingRoom > room {
			fmt.Fprintf(&page, "<tr><td colspan=\"4\">and %d more</td></tr>\n", len(outcome.Results)-i)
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

func (s stepSummary) row(result *fleet.Result, scrub scrubber) string {
	e := scrub.entry(result)
	changes := mapped(e.Changes, func(c change) string { return c.Path + ": " + shownValue(c.From) + " → " + shownValue(c.To) })
	details := view.Join("\n", cmp.Or(e.Error, e.Message), strings.Join(e.Notes, "\n"), s.diagnosis(result.Diagnosis))
	cells := []string{
		s.label(result.Context, result.Ref), view.Join(", ", s.hedged(e.Action), string(e.State), standing(result)), strings.Join(changes, "\n"), details,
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
