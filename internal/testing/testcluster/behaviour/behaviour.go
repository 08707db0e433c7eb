// Package behaviour reads, from an image's name, what its container is to do. The stand-in kubelet plays that part,
// and the real node's registry builds an image that does it, so one manifest serves on both.
package behaviour

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Word is an image's whole tag, or a whole part of its path. docs/contributing/test-cluster.md says what each one does.
type Word string

// These words stand alone.
const (
	Complete    Word = "complete"
	Forever     Word = "forever"
	Unready     Word = "unready"
	Unhealthy   Word = "unhealthy"
	Fail        Word = "fail"
	FailOnce    Word = "fail-once"
	Crash       Word = "crash"
	OOM         Word = "oom"
	Missing     Word = "missing"
	RateLimited Word = "rate-limited"
)

// These words are followed by a dash and a number of seconds.
const (
	Slow       Word = "slow"
	CrashAfter Word = "crash-after"
	FlakyPull  Word = "flaky-pull"
	Linger     Word = "linger"
)

var (
	plainWords = []Word{Complete, Forever, Unready, Unhealthy, Fail, FailOnce, Crash, OOM, Missing, RateLimited}
	timedWords = []Word{Slow, CrashAfter, FlakyPull, Linger}
	timed      = regexp.MustCompile(`^(.+)-(\d{1,6})$`)
)

// A Behaviour is a word and its time. The zero value is an ordinary, healthy container.
type Behaviour struct {
	Word  Word
	Delay time.Duration
}

// Of returns the behaviour that the last word in a name such as example.com/slow-3/web:1 asks for.
func Of(name string) Behaviour {
	var b Behaviour
	for part := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '/' || r == ':' }) {
		if slices.Contains(plainWords, Word(part)) {
			b = Behaviour{Word: Word(part)}
		} else if match := timed.FindStringSubmatch(part); match != nil && slices.Contains(timedWords, Word(match[1])) {
			seconds, _ := strconv.Atoi(match[2]) // The pattern admits only numbers.
			b = Behaviour{Word(match[1]), time.Duration(seconds) * time.Second}
		}
	}
	return b
}

// Absent reports whether the registry lacks the image, when pulls have been tried for that long.
func (b Behaviour) Absent(tried time.Duration) bool {
	return b.Word == Missing || b.Word == FlakyPull && tried < b.Delay
}
