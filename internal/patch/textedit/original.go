package textedit

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
)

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
			At: start, Size: len(s.text), Sum: shortHash(s.text), Text: before[s.start:s.end],
			Left:  after[characterStart(after, max(start-surroundings, 0)):start],
			Right: after[end:characterStart(after, min(end+surroundings, len(after)))],
		})
		shift = end - s.end
	}
	return originals
}

func shortHash(text string) string {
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
	written := func(at int) bool { return o.fit(text, at) > 0 && shortHash(text[at:at+o.Size]) == o.Sum }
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
	// An empty side stands for an end of the text, so it fits only there.
	leftFits := strings.HasSuffix(left, o.Left) && (o.Left != "" || left == "")
	rightFits := strings.HasPrefix(right, o.Right) && (o.Right != "" || right == "")
	return sideScore(leftFits, o.Left) + sideScore(rightFits, o.Right)
}

// sideScore rates one side of a place. Matching an end of the text scores less than matching some text, since others often add there.
func sideScore(fits bool, expected string) int { return oneIf(fits) * (2 + oneIf(expected != "")) }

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

// oneIf returns 1 for true, and 0 for false.
func oneIf(truth bool) int {
	if truth {
		return 1
	}
	return 0
}
