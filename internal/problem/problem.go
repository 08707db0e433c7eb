// Package problem gives every error a class, which is its exit code, and a place in the input.
package problem

import (
	"errors"
	"fmt"
	"strconv"
)

// Class says what went wrong. Its value is the exit code.
type Class int

// The exit codes. Scripts depend on them.
const (
	None        Class = 0
	Differs     Class = 1
	Invalid     Class = 2
	Conflict    Class = 3
	NotFound    Class = 4
	Failed      Class = 5
	TimedOut    Class = 6
	Cluster     Class = 7
	Interrupted Class = 130
	Terminated  Class = 143
)

// IsSignal reports whether the class stands for SIGINT or SIGTERM.
func (c Class) IsSignal() bool { return c == Interrupted || c == Terminated }

// Worst picks the exit code of a run with two outcomes: a signal, then the lowest of 2 to 7, then 1.
func Worst(a, b Class) Class {
	switch {
	case a.IsSignal():
		return a
	case b.IsSignal():
		return b
	case a <= Differs || b <= Differs:
		return max(a, b)
	}
	return min(a, b)
}

// Position is a place in the input. Line is 0 when only the file is known.
type Position struct {
	File string
	Line int
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// Error is an error with a class and, where the input is at fault, a position.
type Error struct {
	Class Class
	At    Position
	Err   error
}

// New formats an error of a class. The format may use %w.
func New(class Class, format string, args ...any) error {
	return &Error{Class: class, Err: fmt.Errorf(format, args...)}
}

// At formats an error that points into the input.
func At(at Position, class Class, format string, args ...any) error {
	return &Error{Class: class, At: at, Err: fmt.Errorf(format, args...)}
}

func (e *Error) Error() string {
	if e.At.File == "" {
		return e.Err.Error()
	}
	return e.At.String() + ": " + e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

// ClassOf returns the worst class in err. An error that has none came from the cluster.
func ClassOf(err error) Class {
	worst := None
	for _, one := range Split(err) {
		class := Cluster
		if classed, ok := errors.AsType[*Error](one); ok {
			class = classed.Class
		}
		worst = Worst(worst, class)
	}
	return worst
}

// PositionOf returns where in the input err points, if anywhere.
func PositionOf(err error) Position {
	if classed, ok := errors.AsType[*Error](err); ok {
		return classed.At
	}
	return Position{}
}

// Split undoes errors.Join.
func Split(err error) []error {
	if err == nil {
		return nil
	}
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return []error{err}
	}
	var all []error
	for _, one := range joined.Unwrap() {
		all = append(all, Split(one)...)
	}
	return all
}
