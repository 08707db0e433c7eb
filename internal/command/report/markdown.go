package report

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/problem"
)

const (
	// GitHub refuses a comment of more characters than this. kpatch counts bytes, which are never fewer.
	maxComment = 65536
	// shortestBlock is how far a code block is cut before whole ones are left out.
	shortestBlock = 1500
	// namedPlaces is how many objects are named for one warning, note or error.
	namedPlaces = 10

	cutNotice = "**Cut to fit GitHub's limit for a comment.** %sRun the command without `-o markdown` to see all.\n"
)

// fence matches what would end a code block.
var fence = regexp.MustCompile("(?m)^( {0,3})```")

// comment is what -o markdown prints. All text from users and the cluster stands in code blocks, where GitHub reads no markup and no mention.
type comment struct {
	publication
	warnings []fleet.Warning
}

// write gives diff its differences, and any other command the table of a step summary.
func (c comment) write(out io.Writer, outcome fleet.Outcome) error {
	page := ""
	if c.Layout == Diffs {
		blocks, err := c.blocks(outcome)
		if err != nil {
			return err
		}
		page = c.heading(outcome)
		page += fitted(blocks, maxComment-len(page))
	} else {
		page = c.table(outcome, maxComment)
	}
	_, err := io.WriteString(out, strings.TrimLeft(page, "\n"))
	return err
}

// blocks puts first what a reviewer must not miss, since the end may be cut.
func (c comment) blocks(outcome fleet.Outcome) ([]codeBlock, error) {
	var errs, notes []fleet.Warning
	for _, err := range problem.Split(outcome.Err) {
		errs = append(errs, fleet.Warning{Text: err.Error()})
	}
	for _, result := range outcome.Results {
		for _, err := range problem.Split(result.Err) {
			errs = append(errs, fleet.Warning{Context: result.Context, Ref: result.Ref, Text: err.Error()})
		}
		for _, note := range result.Notes {
			notes = append(notes, fleet.Warning{Context: result.Context, Ref: result.Ref, Text: note})
		}
	}
	blocks := []codeBlock{{"text", c.remarks("error", errs)}, {"text", c.remarks("warning", c.warnings) + c.remarks("note", notes)}}
	differences, err := c.differences(outcome.Results)
	for _, d := range differences {
		blocks = append(blocks, codeBlock{"diff", c.Secrets.Redact(d.header) + d.hunks})
	}
	return where(blocks, func(b codeBlock) bool { return b.text != "" }), err
}

// remarks gives each text once, with all the objects that it is about.
func (c comment) remarks(level string, all []fleet.Warning) string {
	var lines strings.Builder
	for _, same := range groupBy(all, func(w fleet.Warning) string { return view.Join(": ", w.At.String(), w.Text) }) {
		var places []string
		for _, onObject := range groupBy(same, func(w fleet.Warning) string { return c.label("", w.Ref) }) {
			places = append(places, c.sharedLabel(mapped(onObject, func(w fleet.Warning) string { return w.Context }), onObject[0].Ref))
		}
		if len(places) > namedPlaces {
			places = append(slices.Clip(places[:namedPlaces]), fmt.Sprintf("and %d more", len(places)-namedPlaces))
		}
		text := view.Join(": ", level, c.line(same[0].At.String()), c.line(strings.Join(places, ", ")), c.block(same[0].Text))
		lines.WriteString(hang(text, "  ") + "\n")
	}
	return lines.String()
}

// A codeBlock has text that is redacted and escaped, and ends in a line feed.
type codeBlock struct{ language, text string }

func (b codeBlock) upTo(limit int) string {
	text := b.text
	if len(text) > limit {
		kept := strings.ToValidUTF8(text[:limit], "")
		if end := strings.LastIndex(kept, "\n"); end > limit/2 {
			kept = kept[:end]
		}
		text = fmt.Sprintf("%s\n… cut here, with %s left\n", kept, view.Counted(strings.Count(text[len(kept)+1:], "\n"), "line"))
	}
	return "```" + b.language + "\n" + fence.ReplaceAllString(text, "$1\\```") + "```\n\n"
}

// fitted cuts the longest blocks first, so that one large difference does not push out the others, and says so if it cuts any.
func fitted(blocks []codeBlock, room int) string {
	for limit := room; ; limit = max(limit*3/4, shortestBlock) {
		var page strings.Builder
		shown, isCut := 0, false
		for _, b := range blocks {
			text := b.upTo(limit)
			if page.Len()+len(text)+len(cutNotice)+closingRoom > room {
				break
			}
			page.WriteString(text)
			shown, isCut = shown+1, isCut || len(b.text) > limit
		}
		switch {
		case shown == len(blocks) && !isCut:
			return page.String()
		case shown == len(blocks):
			return page.String() + fmt.Sprintf(cutNotice, "")
		case limit == shortestBlock:
			return page.String() + fmt.Sprintf(cutNotice, "Left out: "+view.Counted(len(blocks)-shown, "more difference")+". ")
		}
	}
}
