package textedit

import (
	"errors"
	"fmt"

	"kpatch.io/kpatch/internal/problem"
)

// Error says why a string cannot be edited. It reads as the rest of a sentence that starts with the string's path.
type Error struct {
	// Rule is the entry of $lines that is at fault, from 1, or else 0.
	Rule   int
	Reason string
	// Evidence may quote the string or the patch. It is empty for a Secret.
	Evidence string
}

func (e *Error) Error() string {
	if e.Evidence == "" {
		return e.Reason
	}
	return e.Reason + " (" + e.Evidence + ")"
}

func errorf(format string, args ...any) *Error { return &Error{Reason: fmt.Sprintf(format, args...)} }

// withoutSecretEvidence takes the evidence out of an error about a Secret.
func (d Directive) withoutSecretEvidence(err error) error {
	for _, one := range problem.Split(err) {
		if fault, ok := errors.AsType[*Error](one); ok && d.Secret {
			fault.Evidence = ""
		}
	}
	return err
}
