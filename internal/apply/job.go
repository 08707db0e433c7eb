package apply

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/cluster"
)

// Once the old Job is gone, the new one gets this long to be created, whatever signal or deadline comes.
const creationTime = time.Minute

// replaceJob deletes the Job and creates it again, with the patches, their records and every owner.
func (e Engine) replaceJob(ctx context.Context, r Result) (replaced Result, stale bool) {
	job, err := r.PendingJob()
	if err != nil {
		return r.failed(err), false
	}
	file, err := saveJob(r.PatchedJob())
	if err != nil {
		return r.failed(fmt.Errorf("save the replacement before deleting the Job: %w", err)), false
	}
	e.Announce(r.Ref, "the replacement is saved in "+file+" until it is created; if the Job goes missing, kubectl create -f restores it from there")
	ctx, cancel := context.WithTimeout(cluster.RetryUntil(context.WithoutCancel(ctx), time.Now().Add(creationTime)), creationTime)
	defer cancel()
	switch err := e.deleteJob(ctx, r); {
	case apierrors.IsConflict(err):
		e.discard(r, file)
		return r, true
	case err != nil && !apierrors.IsNotFound(err):
		return r.failed(err), false
	}
	created, err := e.createJob(ctx, r, job)
	if err != nil {
		return r.failed(fmt.Errorf("the Job was deleted, but not created again; once it is gone, restore it with kubectl create -f %s: %s", file, err.Error())), false
	}
	e.discard(r, file)
	r.Latest = created
	for _, companion := range r.companions.wanted {
		companion.SetOwnerReferences(ownedBy(created))
	}
	if r, err = e.createCompanions(ctx, r); err != nil {
		e.Announce(r.Ref, "the earlier values are not kept: "+err.Error())
	}
	return e.finish(ctx, r, created), false
}

// deleteJob deletes the version of the Job that was read, and returns a conflict only if the Job stays.
// When an answer is lost and a finalizer holds the Job, the retry conflicts with the deletion that has already begun.
func (e Engine) deleteJob(ctx context.Context, r Result) error {
	only := &metav1.Preconditions{UID: new(r.Live.GetUID()), ResourceVersion: new(r.Live.GetResourceVersion())}
	err := e.Client.Delete(ctx, r.Resource, r.Ref.Namespace, r.Ref.Name, only, false)
	if !apierrors.IsConflict(err) {
		return err
	}
	job, readErr := e.Client.Get(ctx, r.Resource, r.Ref.Namespace, r.Ref.Name)
	if readErr != nil || job.GetUID() == r.Live.GetUID() && job.GetDeletionTimestamp() != nil {
		return readErr
	}
	return err
}

// createJob waits for the old Job's finalizers, and knows its own Job when an answer was lost.
func (e Engine) createJob(ctx context.Context, r Result, job *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	for attempt := 0; ; attempt++ {
		created, err := e.Client.Create(ctx, r.Resource, job, cluster.WriteOptions{Manager: undo.PendingManager})
		if !apierrors.IsAlreadyExists(err) {
			return created, err
		}
		existing, readErr := e.Client.Get(ctx, r.Resource, r.Ref.Namespace, r.Ref.Name)
		if readErr == nil && existing.GetUID() != r.Live.GetUID() {
			if slices.Equal(undo.Stored(existing), undo.Stored(job)) {
				return existing, nil
			}
			return nil, err
		}
		if !cluster.Backoff(ctx, attempt) {
			return nil, err
		}
	}
}

// saveJob writes a Job to a new file in the temporary folder, and returns its path.
func saveJob(job *unstructured.Unstructured) (string, error) {
	text, err := yaml.Marshal(job.Object)
	if err != nil {
		return "", err
	}
	file, err := os.CreateTemp("", "kpatch-job-"+job.GetName()+"-*.yaml")
	if err != nil {
		return "", err
	}
	_, err = file.Write(text)
	return file.Name(), errors.Join(err, file.Sync(), file.Close())
}

// discard removes a saved Job that is not needed, since its template may hold what only the cluster's users should see.
func (e Engine) discard(r Result, file string) {
	if err := os.Remove(file); err != nil {
		e.Announce(r.Ref, "the saved replacement is no longer needed, but stays: "+err.Error())
	}
}
