package yamldoc

import (
	"errors"
	"io"
	"io/fs"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"kpatch.io/kpatch/internal/problem"
)

// StdinName is how messages name standard input.
const StdinName = "<stdin>"

// Source is the text of one file.
type Source struct{ Name, Text string }

// Fill reads the source's text, and returns how many bytes it has read. More than room is an error.
func (s *Source) Fill(from io.Reader, room int) (size int, err error) {
	raw, err := io.ReadAll(io.LimitReader(from, int64(room)+1))
	size = len(raw)
	if size > room {
		return size, pastLimit(problem.Position{File: s.Name}, "the input passes the limit of 64 MiB; split it over several runs")
	}
	if err == nil {
		raw, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	}
	if err != nil {
		return size, CannotRead(s.Name, err)
	}
	s.Text = string(raw)
	if !utf8.ValidString(s.Text) {
		// The validator stops at the first byte that it refuses.
		valid, _, _ := transform.String(encoding.UTF8Validator, s.Text)
		return size, invalid(problem.Position{File: s.Name, Line: 1 + strings.Count(valid, "\n")}, "this is not UTF-8 text; save the file as UTF-8")
	}
	return size, nil
}

// CannotRead is the error for a file or folder that the system refuses.
func CannotRead(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return invalid(problem.Position{File: path}, "cannot be read: %w", err)
}
