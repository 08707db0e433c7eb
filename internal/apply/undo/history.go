package undo

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"kpatch.io/kpatch/internal/kube/credential"
	"kpatch.io/kpatch/internal/kube/fields"
)

// History says who applied a patch, and keeps what it takes to go back one version. Records and pins store it under these keys.
// It is zero in the records of formats 1 and 2, and for kpatch's own patches.
type History struct {
	// AppliedBy is the user of the last write, as the server knows them.
	AppliedBy string `json:"appliedBy,omitempty"`
	Commit    string `json:"commit,omitempty"`
	// EditKeys are hashes that the runs which made one edit have in common, as when one finishes another.
	EditKeys []string `json:"editKeys,omitempty"`
	// Given is a hash of the values that the patch has taken from outside its commit.
	Given string `json:"given,omitempty"`
	// Since is when the run began that brought this version of the patch. It is the same on all the objects of that run.
	Since time.Time `json:"since,omitzero"`
	Content
	// Previous is the version that this one replaced. It is nil for a first version, and once the patch has gone back.
	Previous *Version `json:"previous,omitempty"`
	// Undone is the version that the patch has gone back from. It has no content, so that nothing leads forward to it again.
	Undone *Version `json:"undone,omitempty"`
}

// Content is the text of one version of a patch. It is zero where that could not be kept.
type Content struct {
	// Text is as manifest.Patch.Kept gives it.
	Text json.RawMessage `json:"text,omitempty"`
	// Credentials lists those that the text holds. Only a companion may store content that has any.
	Credentials []string `json:"credentials,omitempty"`
	// FromEnvironment lists the values that the text has taken from there, so that any later run masks them in Markdown.
	FromEnvironment []string `json:"fromEnvironment,omitempty"`
}

// Version is one version of a patch, with all that applying it again takes.
type Version struct {
	Digest      string    `json:"digest,omitempty"`
	Commit      string    `json:"commit,omitempty"`
	EditKeys    []string  `json:"editKeys,omitempty"`
	Since       time.Time `json:"since,omitzero"`
	Reason      string    `json:"reason,omitempty"`
	Subresource string    `json:"subresource,omitempty"`
	// TakenFrom lists the managers that the version had taken fields from, or shared them with.
	TakenFrom []string `json:"takenFrom,omitempty"`
	Content
}

// Version returns the version of the patch that the record is of. Formats 1 and 2 have its text only if it depends on the object.
func (r *Record) Version() Version {
	v := Version{
		Digest: r.Digest, Commit: r.History.Commit, Since: r.History.Since, Reason: r.Reason, Subresource: r.Subresource, Content: r.History.Content,
		EditKeys:  r.History.EditKeys,
		TakenFrom: r.TakenFrom(),
	}
	if v.Since.IsZero() {
		v.Since, v.Text = r.Time, r.Patch
	}
	v.Content = v.Holding(r.Credentials()...)
	return v
}

// TakenFrom lists the managers that a patch has taken one of these fields from, or found on one.
func (all Fields) TakenFrom() []string {
	var owners fields.Group
	for _, f := range all {
		if f.Intent != Implied {
			owners = owners.With(f.Owners...).With(f.Shared...)
		}
	}
	// All people share the managers of hand edits, so an old edit says nothing about a new one.
	return slices.DeleteFunc(owners, IsHandEditor).Managers()
}

// public returns what an annotation may say of a record whose values are elsewhere, or are not kept.
func (h History) public() History {
	return History{AppliedBy: h.AppliedBy, Commit: h.Commit, EditKeys: h.EditKeys, Since: h.Since}
}

// shortestPrivate keeps one patch's values such as "1" or "prod" from being masked all over the output about others.
const shortestPrivate = 8

// Private returns the values from the environment that a run which does not know them is to mask in Markdown.
func (c Content) Private() []string {
	return slices.DeleteFunc(slices.Clone(c.FromEnvironment), func(value string) bool { return len(value) < shortestPrivate })
}

// KeptSize is how many bytes WithoutContent would take out.
func (h History) KeptSize() int {
	if h.Previous == nil {
		return len(h.Text)
	}
	return len(h.Text) + len(h.Previous.Text)
}

// WithoutContent returns the history with the text of neither version.
func (h History) WithoutContent() History {
	h.Content = Content{}
	return h.WithPrevious(Content{})
}

// WithPrevious returns the history with other content for the previous version, if it has one.
func (h History) WithPrevious(content Content) History {
	if h.Previous != nil {
		h.Previous = new(*h.Previous)
		// A digest would let a reader test guesses at a text that was too secret to keep.
		if h.Previous.Content = content; content.Text == nil {
			h.Previous.Digest = ""
		}
	}
	return h
}

// Holding returns the content with a list of all its credentials: those that its text shows to be such, and those known ones that it has.
func (c Content) Holding(known ...string) Content {
	var decoded any
	if json.Unmarshal(c.Text, &decoded) != nil {
		return Content{}
	}
	text := encode(decoded)
	lacks := func(value string) bool {
		firstLine := credential.FirstLine(value)
		// Text that is kept as YAML has been quoted twice.
		return !strings.Contains(text, inJSON(firstLine)) && !strings.Contains(text, inJSON(inJSON(firstLine)))
	}
	held := slices.DeleteFunc(slices.Clone(known), lacks)
	// A value that went only into a setting, such as a selector, must not be stored just to be masked.
	c.FromEnvironment = slices.DeleteFunc(slices.Clone(c.FromEnvironment), lacks)
	c.Credentials = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.Credentials, held, credential.In(decoded)))))
	return c
}

// ChangeSize is about how many bytes a patch has changed. It counts in full the long strings that its record has only a hash of.
func (r *Record) ChangeSize() int {
	size := len((&Record{Fields: r.Fields}).WithValues())
	for _, f := range r.Fields {
		if text, _ := f.After.Value.(string); len(text) > longString && f.Text == nil && f.Changed() {
			size += len(inJSON(text))
		}
	}
	return size
}
