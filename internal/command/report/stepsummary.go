package report

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"kpatch.io/kpatch/internal/fleet"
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

func (r *Reporter) appendStepSummary(outcome fleet.Outcome) {
	if r.GitHub == nil || r.GitHub.SummaryFile == "" || r.Layout == Manifests {
		return
	}
	if err := r.appendStepSummaryTo(r.GitHub.SummaryFile, outcome); err != nil {
		r.printRemark("warning", fleet.Warning{Text: "cannot write the step summary: " + err.Error()})
	}
}

func (r *Reporter) appendStepSummaryTo(path string, outcome fleet.Outcome) (err error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	room := maxStepSummary - int(info.Size())
	summary := r.stepSummary(outcome, room)
	if len(summary) >= room {
		return errors.New("it has reached GitHub's limit of 1 MiB")
	}
	_, err = file.WriteString(summary)
	return err
}

// stepSummary is an HTML block, since GitHub reads no Markdown inside one and makes no links inside <pre>.
func (r *Reporter) stepSummary(outcome fleet.Outcome, room int) string {
	var page strings.Builder
	title := "kpatch"
	if r.isPreview() {
		title = "kpatch preview (nothing was written)"
	}
	page.WriteString("\n### " + title + ": " + r.summary(outcome) + "\n\n")
	if outcome.Err != nil {
		page.WriteString(preformatted(r.block(outcome.Err.Error())) + "\n\n")
	}
	if len(outcome.Results) == 0 {
		return page.String()
	}
	page.WriteString("<table>\n<tr><th>Object</th><th>Result</th><th>Changes</th><th>Details</th></tr>\n")
	s := r.newScrubber()
	for i, result := range failuresFirst(outcome.Results) {
		row := r.summaryRow(result, s)
		if page.Len()+len(row)+closingRoom > room {
			fmt.Fprintf(&page, "<tr><td colspan=\"4\">and %d more</td></tr>\n", len(outcome.Results)-i)
			break
		}
		page.WriteString(row)
	}
	return page.String() + "</table>\n\n"
}

func failuresFirst(results []*fleet.Result) []*fleet.Result {
	var failed, rest []*fleet.Result
	for _, result := range results {
		if result.Err != nil {
			failed = append(failed, result)
		} else {
			rest = append(rest, result)
		}
	}
	return append(failed, rest...)
}

func (r *Reporter) summaryRow(result *fleet.Result, s scrubber) string {
	e := s.entry(result)
	changes := mapped(e.Changes, func(c change) string { return c.Path + ": " + shownValue(c.From) + " → " + shownValue(c.To) })
	details := joinParts("\n", cmp.Or(e.Error, e.Message), strings.Join(e.Notes, "\n"), r.diagnosis(result.Diagnosis))
	cells := []string{
		r.label(result.Context, result.Ref), joinParts(", ", r.hedged(string(e.Action)), string(e.State), standing(result)), strings.Join(changes, "\n"), details,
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
