// Package fleet puts the steps of each command in order: read the input, find the targets, plan, write, wait, roll back.
// It returns results and sends events; it never prints.
//
// A command reads its input into a job, and opens a clusterRun for each cluster. There every patch becomes an entry on the
// target that it is for. All targets are planned before the first is written, and are then written and awaited batch by batch.
package fleet

import (
	"context"
	"time"

	"kpatch.io/kpatch/internal/fleet/find"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/wait/readiness/custom"
)

// The defaults of --timeout, --grace and --stable-for.
const (
	DefaultTimeout   = 10 * time.Minute
	DefaultGrace     = time.Minute
	DefaultStableFor = 10 * time.Second
)

// Env is what a command runs in.
type Env struct {
	// Stages holds the contexts of each --contexts. With none, the run has one cluster, whose context goes by the name "".
	Stages [][]string
	// Connect is called once for each context, and not at all by a command that needs no cluster.
	Connect func(context string) (Connection, error)
	// Secrets learns the values of every Secret that the run sees. It is nil under --show-secrets.
	Secrets  *object.Redactor
	Observer Observer
	// Verify is nil without --verify. It may be called for several clusters at once.
	Verify func(context.Context, Check) error
	// Began is when the command started. The timeouts of the first batch count from it.
	Began time.Time
}

// Connection is a cluster, and what the kubeconfig says about it.
type Connection struct {
	Client *cluster.Client
	// Context is empty inside a cluster.
	Context   string
	Namespace string
}

// DryRun is a value of --dry-run.
type DryRun string

// The dry runs.
const (
	NoDryRun     DryRun = ""
	ServerDryRun DryRun = "server"
	ClientDryRun DryRun = "client"
)

// Request holds a command's arguments and flags. Each command reads those that it has.
type Request struct {
	Input manifest.Input
	find.Selection
	// Flags holds the flags that were given and that win over a patch's annotations.
	Flags manifest.Settings

	DryRun            DryRun
	Batches           BatchSizes
	WaitForTarget     bool
	RollbackOnFailure bool
	TakeOver          bool
	// PatchSet is the name of a set, or empty. Prune reverts its members that the input no longer gives.
	PatchSet   string
	Prune      bool
	AllPatches bool
	// Fields makes status list each patched field.
	Fields     bool
	KeepValues bool
	Overwrite  bool

	// DefaultStableFor holds where neither a flag nor an annotation gives a margin.
	DefaultStableFor time.Duration
	WaitForOldPods   bool

	Grace    time.Duration
	FailFast bool
	Strict   bool
	Rules    *custom.Rules
	Local    bool
}

func (r Request) hasPatches() bool { return len(r.Input.Files)+len(r.Input.Inline) > 0 }

// narrows reports whether the command line chooses among objects.
func (r Request) narrows() bool {
	return len(r.Targets) > 0 || r.Selector != "" || r.FieldSelector != "" || r.NamespaceSelector != nil
}

// namedPatches returns the patch that --name or --field-manager stands for, or none.
func (r Request) namedPatches() []object.Identity {
	if identity := identityOf(&manifest.Patch{}, r.Flags); identity.Manager != "" {
		return []object.Identity{identity}
	}
	return nil
}
