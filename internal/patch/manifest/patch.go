// Package manifest turns files into patches: target, settings, identity, and the body, which package patch parses.
package manifest

import (
	"io"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch"
	"kpatch.io/kpatch/internal/patch/values"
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
	// Type is the value of --type.
	Type Type
	// Subresource is the value of --subresource.
	Subresource Subresource
	// Fragments lets a document leave out apiVersion, kind and name, since the command line has targets.
	Fragments bool
	// Whole takes documents as manifests that are only looked at, so their content need not be a valid patch.
	Whole bool
	// ForStream is set when the patches are for manifests in a stream, which they may drop.
	ForStream bool
	// AsksAboutStatus is set by a caller that will learn which kinds have a status subresource: see Patch.WithStatusAsField.
	AsksAboutStatus bool
}

// Patch is one document, or one item of a list.
type Patch struct {
	// Ref is as written, but for a removed API version. Name and Namespace may be empty, and in a fragment the rest too.
	Ref object.Ref
	// RefIsPlaceholder is set when a target on the command line takes the place of Ref, as in kustomize.
	RefIsPlaceholder bool
	// Selector is the label selector of a patch with no name.
	Selector string
	// NamespaceSelector is nil for a patch that stays in one namespace. An empty one means every namespace.
	NamespaceSelector *string
	// Optional is nil unless the patch says whether it may find nothing.
	Optional *bool
	// Contexts holds the names and globs of kpatch.io/contexts. NamesUnknownContext is set if the kubeconfig has no match for one.
	Contexts            []string
	NamesUnknownContext bool
	// IsElsewhere is set on the version for a context that those leave out. Nothing but its target and identity counts.
	IsElsewhere bool
	// Body is what to change, as JSON: the Data of Tree. It has no apiVersion, kind, name or namespace,
	// and no metadata or annotations key with nothing in it. It is empty if the patch changes nothing.
	Body map[string]any
	// Type says how Body is read. For any but NativePatch it is as written, and only package expand can tell what it means.
	Type Type
	// Drops is set for $patch: delete on the object itself, which only Input.ForStream allows.
	Drops bool
	// Subresource is the part of the object that the patch is for, from the flag or else from its annotation.
	Subresource Subresource
	// ResourceVersion is a precondition that the patch's author wrote. ExportedVersion is the one that kubectl get left in it.
	ResourceVersion, ExportedVersion string
	// Object is the document as it stands. Only Input.Whole sets it.
	Object   *unstructured.Unstructured
	Settings Settings
	// PulumiManager is the field manager that Pulumi uses for the same patch, if that says so.
	PulumiManager string
	// Identity comes from the file, or from the field paths. Settings may name another.
	Identity object.Identity
	At       problem.Position
	Warnings []Warning
	// Credentials holds those among the values that the patch was given. The fields that they are in need not show it.
	Credentials []string
	// Values holds all that it has taken, and FromEnvironment the spelling of those from there.
	Values          []values.Value
	FromEnvironment []string
	// ValuesMakeEntries is set when another value would make another entry of a list. If such a patch has no name,
	// the entries count for its identity as they are written, so that a new value is known to be an edit.
	ValuesMakeEntries bool

	tree       *patch.Map
	operations []Operation
	// headerLines has the lines of the fields that name the target, which Body lacks.
	headerLines map[string]problem.Position
	source      *yamldoc.Source
	// original is the patch as it was read, which its copies keep pointing to.
	original *Patch
	from     provenance
	// encoded is set once a Secret's stringData has been turned into data.
	encoded bool
	// status is what the document says of status with no subresource, as a patch of its own, or nil.
	status     *Patch
	contextsAt problem.Position
	// template is set on the version of a patch with a $value, and versions on that template.
	template *Patch
	versions []*Patch
	// origins describes the values on each line.
	origins map[problem.Position][]string
}

// Tree returns the parsed body. For one of kubectl's types it gives only lines, since their directives mean other things.
func (p *Patch) Tree() *patch.Map {
	if p.tree != nil {
		return p.tree
	}
	// A patch that kpatch derives has only a Body.
	return patch.Verbatim(&yamldoc.Node{Value: p.Body, At: p.At})
}

func (p *Patch) setTree(tree *patch.Map) { p.tree, p.Body = tree, mapOf(tree.Data()) }

// IsCopyOf reports whether two patches are the same, or were read from the same place.
func (p *Patch) IsCopyOf(other *Patch) bool {
	return p == other || p.original != nil && p.original == other.original && p.Subresource == other.Subresource
}

// Warning is a remark on a patch.
type Warning = yamldoc.Warning

// IsInline reports whether the patch came from -p or stdin.
func (p *Patch) IsInline() bool { return p.At.File == inlineName || p.At.File == stdinName }
