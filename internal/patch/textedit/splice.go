package textedit

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// splice puts text in the place of the bytes from start to end.
type splice struct {
	start, end int
	text       string
}

// inOrder sorts splices by place, and joins those that touch. Insertions at one place keep their order.
func inOrder(splices []splice) []splice {
	slices.SortStableFunc(splices, func(a, b splice) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	var joined []splice
	for i := 0; i < len(splices); {
		next := splice{start: splices[i].start, end: splices[i].end}
		var text strings.Builder
		for ; i < len(splices) && splices[i].start <= next.end; i++ {
			text.WriteString(splices[i].text)
			next.end = max(next.end, splices[i].end)
		}
		next.text = text.String()
		if next.start < next.end || next.text != "" {
			joined = append(joined, next)
		}
	}
	return joined
}

// spliced carries out splices that are in order.
func spliced(text string, splices []splice) string {
	var result strings.Builder
	result.Grow(len(text))
	done := 0
	for _, s := range splices {
		result.WriteString(text[done:s.start])
		result.WriteString(s.text)
		done = s.end
	}
	result.WriteString(text[done:])
	return result.String()
}

// differences returns small splices that turn one text into another.
func differences(from, to string) []splice {
	old, oldOffsets := pieces(from)
	changed, offsets := pieces(to)
	var splices []splice
	for _, d := range lcs.DiffLines(old, changed) {
		start, end, text := oldOffsets[d.Start], oldOffsets[d.End], to[offsets[d.ReplStart]:offsets[d.ReplEnd]]
		head, tail := commonEnds(from[start:end], text)
		splices = append(splices, splice{start + head, end - tail, text[head : len(text)-tail]})
	}
	return inOrder(splices)
}

// pieces cuts a text after each line and, since JSON may be all on one, each comma. The offsets include the text's end.
func pieces(text string) (parts []string, offsets []int) {
	for start := 0; start < len(text); {
		size := strings.IndexAny(text[start:], ",\n") + 1
		if size == 0 {
			size = len(text) - start
		}
		parts, offsets, start = append(parts, text[start:start+size]), append(offsets, start), start+size
	}
	return parts, append(offsets, len(text))
}

// commonEnds measures what two texts start and end with alike, in whole characters.
func commonEnds(a, b string) (head, tail int) {
	for head < min(len(a), len(b)) && a[head] == b[head] {
		head++
	}
	head = characterStart(a, head)
	for tail < min(len(a), len(b))-head && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	for tail > 0 && !utf8.RuneStart(a[len(a)-tail]) {
		tail--
	}
	return head, tail
}

// characterStart moves an offset back to the start of the character that it is in.
func characterStart(text string, at int) int {
	for at > 0 && at < len(text) && !utf8.RuneStart(text[at]) {
		at--
	}
	return at
}

// lineBreak returns what a text ends its lines with.
func lineBreak(text string) string {
	if first, _, found := strings.Cut(text, "\n"); found && strings.HasSuffix(first, "\r") {
		return "\r\n"
	}
	return "\n"
}

// terminated ends a text's last line, so that an editor can treat all lines alike.
func terminated(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + lineBreak(text)
}

// unterminated makes splices for terminated(text) fit the text itself, whose last line then stays open.
func unterminated(text string, splices []splice) []splice {
	whole := terminated(text)
	if whole == text || len(splices) == 0 || splices[len(splices)-1].end <= len(text) {
		return splices
	}
	last := splices[len(splices)-1]
	if last.start > len(text) {
		last.start, last.text = len(text), whole[len(text):]+last.text
	}
	// A blank line that comes to stand last is nothing but its line break, and keeps it.
	if above := withoutLineBreak(text[:last.start]); last.text == "" && above != "" && !strings.HasSuffix(above, "\n") {
		last.start = len(above)
	}
	last.end, last.text = len(text), withoutLineBreak(last.text)
	return inOrder(append(slices.Clone(splices[:len(splices)-1]), last))
}

func withoutLineBreak(line string) string {
	if rest, found := strings.CutSuffix(line, "\n"); found {
		return strings.TrimSuffix(rest, "\r")
	}
	return line
}
