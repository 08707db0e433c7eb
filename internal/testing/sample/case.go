package sample

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// Case is an object's fields, the outcome as Check takes it, a part of the notes, and what else the subject holds.
type Case struct {
	Object, Want, Note string
	With               []Option
}

type Option func(t *testing.T, s *verdict.Subject)

func On(object, want string, with ...Option) Case {
	return Case{Object: object, Want: want, With: with}
}

func (c Case) Noting(note string) Case {
	c.Note = note
	return c
}

// SubjectOf builds an object of a kind such as "apps/v1 Deployment", at generation 2.
func SubjectOf(t *testing.T, kind, text string, with ...Option) verdict.Subject {
	t.Helper()
	apiVersion, name, _ := strings.Cut(kind, " ")
	obj := Object(t, "apiVersion: "+apiVersion+", kind: "+name+", "+text)
	s := verdict.Subject{Object: obj, First: obj, HasStatus: true}
	for _, option := range with {
		option(t, &s)
	}
	return s
}

func WhenApplying(_ *testing.T, s *verdict.Subject) { s.Applying = true }

func WhenLocal(_ *testing.T, s *verdict.Subject) { s.Local = true }

func Elapsed(d time.Duration) Option {
	return func(_ *testing.T, s *verdict.Subject) { s.Elapsed = d }
}

func sibling(t *testing.T, s *verdict.Subject, text string) *unstructured.Unstructured {
	return SubjectOf(t, s.Object.GetAPIVersion()+" "+s.Object.GetKind(), text).Object
}

// PatchedFrom makes the subject the response to a write that changed the given object.
func PatchedFrom(text string) Option {
	return func(t *testing.T, s *verdict.Subject) {
		s.Before, s.Written, s.Applying = sibling(t, s, text), s.Object, true
	}
}

// BegunAs sets the snapshot that the wait began with.
func BegunAs(text string) Option {
	return func(t *testing.T, s *verdict.Subject) {
		s.First = sibling(t, s, text)
		if s.Written != nil {
			s.Written = s.First
		}
	}
}

func ListingOf(t *testing.T, kind string, texts ...string) verdict.Listing {
	listing := verdict.Listing{Known: true}
	for _, text := range texts {
		listing.Items = append(listing.Items, SubjectOf(t, kind, text).Object)
	}
	return listing
}

func AmongPods(texts ...string) Option {
	return func(t *testing.T, s *verdict.Subject) { s.Related.Pods = ListingOf(t, "v1 Pod", texts...) }
}
