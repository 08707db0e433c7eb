package yamldoc_test

import (
	"fmt"
	"strings"
	"testing"

	"kpatch.io/kpatch/internal/yamldoc"
)

func TestInvalidUTF8IsRefusedWithItsLine(t *testing.T) {
	for _, above := range []int{0, 1, 1000} {
		for _, rest := range []string{"\xff\nb: 1\n\xff", "a: \xe6\x97", "a: \xe6\n\n"} {
			source := yamldoc.Source{Name: "p.yaml"}
			_, err := source.Fill(strings.NewReader(strings.Repeat("# 日本\uFFFD\n", above)+rest), yamldoc.MaxInputBytes)
			if want := fmt.Sprintf("p.yaml:%d: this is not UTF-8 text", above+1); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q after %d lines gives %v, want %q", rest, above, err, want)
			}
		}
	}
}
