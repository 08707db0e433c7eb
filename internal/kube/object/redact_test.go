package object

import (
	"encoding/base64"
	"fmt"
	"testing"
)

func TestRedactAmongManyValues(t *testing.T) {
	var r Redactor
	values := []string{"1", "abc", "hunter2", "hunter2-and-more", "line one\nline two\n"}
	for i := range 2000 {
		values = append(values, fmt.Sprintf("password-%04d", i))
	}
	for _, value := range values {
		r.Learn(map[string]any{"data": map[string]any{"key": base64.StdEncoding.EncodeToString([]byte(value))}})
	}
	for text, want := range map[string]string{
		"password-0000, password-1999 and password-2000": "***, *** and password-2000",
		"xhunter2-and-more, then hunter2":                "x***, then ***",
		"hunter":                                         "hunter",
		"aHVudGVyMg==":                                   "***",
		"1 of 12, abc in abcd":                           "*** of 12, *** in abcd",
		`"line one\nline two\n" ends with line two`:      `"***" ends with ***`,
	} {
		if got := r.Redact(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}
