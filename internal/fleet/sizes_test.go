package fleet

import (
	"slices"
	"testing"
)

func TestBatchSizes(t *testing.T) {
	for _, tt := range []struct {
		text    string
		objects int
		want    []int
	}{
		{"1,50%", 8, []int{1, 4, 3}},
		{"1, 10%,50%", 100, []int{1, 10, 50, 39}},
		{"2", 5, []int{2, 2, 1}},
		{"1%", 3, []int{1, 1, 1}},
		{"34%", 3, []int{2, 1}},
		{"100%", 7, []int{7}},
		{"9,1", 3, []int{3}},
		{"1", 0, nil},
	} {
		sizes, err := ParseBatchSizes(tt.text)
		if got := sizes.divide(tt.objects); err != nil || !slices.Equal(got, tt.want) {
			t.Errorf("%s of %d: got %v, %v; want %v", tt.text, tt.objects, got, err, tt.want)
		}
	}
	if got := BatchSizes(nil).divide(7); !slices.Equal(got, []int{7}) {
		t.Errorf("with no sizes: got %v, want one batch", got)
	}
	for _, text := range []string{"", "0", "-1", "0%", "101%", "1,,2", "1,", "1.5", "half", "%", "99999999999999999999"} {
		if _, err := ParseBatchSizes(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
