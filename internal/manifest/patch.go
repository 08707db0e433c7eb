// Package manifest turns files into patches: content, directives, settings, line numbers and identity.
package manifest

import (
	"io"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/object"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/yamldoc"
)

// MaxTargets bounds the documents of a run, and the objects that they match.
const MaxTargets = yamldoc.MaxDocuments

// Input says where the patches are.
type Input struct {
	// Files are files, folders, or - for Stdin.
	Files     []string
	Recursive bool
	// Inline holds the values of -p.
	Inline []string
	Stdin  io.Reader
	// Fragments lets a document leave out apiVersion, kind and name, since the command line has targets.
	Fragments bool
	// Whole takes documents as manifests that are only looked at, so their content need not be a valid patch.
	Whole bool
}

// Patch is one document, or one item of a list.
type Patch struct {
	// Ref is as written, but for a removed API version. Name and Namespace may be empty, and in a fragment the rest too.
	Ref object.Ref
	// Selector is the label selector of a patch with no name.
	Selector string
	// NamespaceSelector is nil for a patch that stays in one namespace. An empty one means every namespace.
	NamespaceSelector *string
	// Optional is nil unless the patch says whether it may find nothing.
	Optional *bool
	// Body is what to change, with directives as package fields reads them. It has no apiVersion, kind, name or namespace,
	// and no metadata or annotations key with nothing in it. It is empty if the patch changes nothing.
	Body map[string]any
	// Object is the document as it stands. Only Input.Whole sets it.
	Object   *unstructured.Unstructured
	Settings Settings
	// Identity comes from the file, or from the field paths. Settings may name another.
	Identity object.Identity
	At       problem.Position
	Warnings []Warning

	// The patch stands at the end of this route through a document.
	written *yamldoc.Document
	route   yamldoc.Route
	// fileIdentity is zero if there is no regular file to take it from.
	fileIdentity object.Identity
	// encoded is set once the patch has been read as a Secret.
	encoded bool
}

// Warning is a remark on a patch.
type Warning = yamldoc.Warning
