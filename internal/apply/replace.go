package apply

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"kpatch.io/kpatch/internal/cluster"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/readiness/builtin"
	"kpatch.io/kpatch/internal/undo"
)

// Once the old Job is gone, the new one gets this long to be created, whatever signal or deadline comes.
const creationTime = time.Minute

func (p *Plan) considerReplacing(step *Step) {
	switch {
	case !step.Patch.ReplaceUnready:
	case !kinds.IsJob(p.Ref.GroupKind()):
		step.Warnings = append(step.Warnings, "replace-unready does nothing here: only a Job is ever replaced")
	default:
		// The step itself reports a name that is ambiguous.
		identity, _ := identify(p.before, step.Identity)
		if builtin.NeedsReplacing(p.Live, carries(p.before, identity.Manager)) {
			p.Replaces, step.Changed = true, true
			step.Warnings = append(step.Warnings, "replacing the Job deletes its pods and their logs, and cannot be undone")
			if held := p.Live.GetFinalizers(); len(held) > 0 {
				step.Warnings = append(step.Warnings, "the new Job can be created only when these finalizers have let the old one go, "+
					"for which kpatch waits a minute: "+strings.Join(held, ", "))
			}
		}
	}
}

func (p *Plan) checkReplacement(ctx context.Context) error {
	// The name is taken, and the server says so only of a Job that is valid otherwise.
	_, err := p.Client.Create(ctx, p.Resource, kinds.Replacement(p.Live, p.sent), cluster.WriteOptions{Manager: undo.PendingManager, DryRun: true})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		last := p.Steps[len(p.Steps)-1]
		return (&layer{Plan: p, patch: last.Patch, trial: trial{merged: p.sent}}).explain(ctx, err)
	}
	err = p.Client.Delete(ctx, p.Resource, p.Ref.Namespace, p.Ref.Name, nil, true)
	if p.tried(p.Live, err); err != nil {
		return classify(err)
	}
	return p.checkAnnotations()
}

// replace deletes the Job and creates it again, with the patches, their records and every owner.
func (p *Plan) replace(ctx context.Context) (stale bool, err error) {
	wanted := p.after
	wanted.Content = p.sent
	content, owners := wanted.Render(undo.State{})
	job := kinds.Replacement(p.Live, content)
	pending, err := undo.PendingNote(&unstructured.Unstructured{}, job.Object, job.Object, owners)
	if err != nil {
		return false, err
	}
	if err := unstructured.SetNestedField(job.Object, pending, "metadata", "annotations", undo.PendingKey); err != nil {
		return false, err
	}
	file, err := p.saveReplacement()
	if err != nil {
		return false, fmt.Errorf("save the replacement before deleting the Job: %w", err)
	}
	ctx, cancel := context.WithTimeout(cluster.RetryUntil(context.WithoutCancel(ctx), time.Now().Add(creationTime)), creationTime)
	defer cancel()
	only := &metav1.Preconditions{UID: new(p.Live.GetUID()), ResourceVersion: new(p.Live.GetResourceVersion())}
	if err := p.Client.Delete(ctx, p.Resource, p.Ref.Namespace, p.Ref.Name, only, false); err != nil && !apierrors.IsNotFound(err) {
		return apierrors.IsConflict(err), err
	}
	created, err := p.create(ctx, job)
	if err != nil {
		return false, fmt.Errorf("the Job was deleted, but not created again; once it is gone, restore it with kubectl create -f %s: %s", file, err.Error())
	}
	p.Latest = created
	return false, p.finish(ctx, created)
}

// create waits for the old Job's finalizers, and knows its own Job when an answer was lost.
func (p *Plan) create(ctx context.Context, job *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	for attempt := 0; ; attempt++ {
		created, err := p.Client.Create(ctx, p.Resource, job, cluster.WriteOptions{Manager: undo.PendingManager})
		if !apierrors.IsAlreadyExists(err) {
			return created, err
		}
		if p.reread(ctx) == nil && p.Latest.GetUID() != p.Live.GetUID() {
			if p.Latest.GetAnnotations()[undo.PendingKey] == job.GetAnnotations()[undo.PendingKey] {
				return p.Latest, nil
			}
			return nil, err
		}
		if !cluster.Backoff(ctx, attempt) {
			return nil, err
		}
	}
}

func (p *Plan) saveReplacement() (string, error) {
	text, err := yaml.Marshal(kinds.Replacement(p.Live, p.sent).Object)
	if err != nil {
		return "", err
	}
	file, err := os.CreateTemp("", "kpatch-job-"+p.Ref.Name+"-*.yaml")
	if err != nil {
		return "", err
	}
	_, err = file.Write(text)
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		p.Announce(p.Ref, "the replacement is saved in "+file.Name()+"; if the Job goes missing, kubectl create -f restores it from there")
	}
	return file.Name(), err
}
