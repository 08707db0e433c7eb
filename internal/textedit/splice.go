package textedit

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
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
		if next.text = text.String(); next.start < next.end || next.text != "" {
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

const (
	// An original is found again by this many bytes on either side.
	surroundings = 24
	// This many of the places that have those surroundings are checked, the nearest first.
	placesTried = 8
)

// original is the inverse of one splice.
type original struct {
	// At, Size and Sum are the offset, length and hash of what the splice wrote.
	At   int    `json:"at"`
	Size int    `json:"size,omitempty"`
	Sum  string `json:"sum,omitempty"`
	// Left and Right stood around that. They are empty at the ends of the text.
	Left  string `json:"left,omitempty"`
	Right string `json:"right,omitempty"`
	// Text is what it replaced.
	Text string `json:"text,omitempty"`
}

func originalsOf(before, after string, splices []splice) []original {
	var originals []original
	shift := 0
	for _, s := range splices {
		start := s.start + shift
		end := start + len(s.text)
		originals = append(originals, original{
			At: start, Size: len(s.text), Sum: sum(s.text), Text: before[s.start:s.end],
			Left:  after[characterStart(after, max(start-surroundings, 0)):start],
			Right: after[end:characterStart(after, min(end+surroundings, len(after)))],
		})
		shift = end - s.end
	}
	return originals
}

func sum(text string) string {
	if text == "" {
		return ""
	}
	hash := sha256.Sum256([]byte(text))
	return hex.EncodeToString(hash[:8])
}

// restored puts the originals back, or reports false if one is not found. Places are found by their looks alone,
// so the caller has to check what the result means.
func restored(text string, originals []original) (string, bool) {
	var splices []splice
	shift, done := 0, 0
	for _, o := range originals {
		at, found := o.find(text, o.At+shift)
		if !found || at < done {
			return "", false
		}
		splices, shift, done = append(splices, splice{at, at + o.Size, o.Text}), at-o.At, at+o.Size
	}
	return spliced(text, splices), len(originals) > 0
}

// find returns where the spliced bytes are now.
func (o original) find(text string, expected int) (int, bool) {
	written := func(at int) bool { return o.fit(text, at) > 0 && sum(text[at:at+o.Size]) == o.Sum }
	if o.fit(text, expected) >= bothSides && written(expected) {
		return expected, true
	}
	places := []int{0, len(text) - o.Size}
	places = append(places, occurrences(text, o.Left, len(o.Left))...)
	places = append(places, occurrences(text, o.Right, -o.Size)...)
	places = slices.DeleteFunc(places, func(at int) bool { return o.fit(text, at) == 0 })
	slices.SortFunc(places, func(a, b int) int {
		return cmp.Or(o.fit(text, b)-o.fit(text, a), distance(a, expected)-distance(b, expected), a-b)
	})
	places = slices.Compact(places)
	if i := slices.IndexFunc(places[:min(len(places), placesTried)], written); i >= 0 {
		return places[i], true
	}
	return 0, false
}

// fit scores how well a place has the original's surroundings.
func (o original) fit(text string, at int) int {
	if at < 0 || o.Size < 0 || o.Size > len(text)-at {
		return 0
	}
	left, right := text[:at], text[at+o.Size:]
	return sideScore(left[len(left)-min(len(left), max(len(o.Left), 1)):], o.Left) + sideScore(right[:min(len(right), max(len(o.Right), 1))], o.Right)
}

// sideScore rates one side of a place. An end of the text, which is empty, says less than any text, since that is where others add.
func sideScore(found, expected string) int {
	return count(found == expected) * (2 + count(expected != ""))
}

// bothSides is the lowest sum of two sides that both fit.
const bothSides = 4

// occurrences lists the offsets of part in text, each moved by shift.
func occurrences(text, part string, shift int) []int {
	var offsets []int
	for from := 0; part != ""; {
		i := strings.Index(text[from:], part)
		if i < 0 {
			break
		}
		offsets, from = append(offsets, from+i+shift), from+i+1
	}
	return offsets
}

func distance(a, b int) int { return max(a-b, b-a) }

func count(truth bool) int {
	if truth {
		return 1
	}
	return 0
}
