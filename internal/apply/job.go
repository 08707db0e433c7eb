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

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/cluster"
)

// Once the old Job is gone, the new one gets this long to be created, whatever signal or deadline comes.
const creationTime = time.Minute

// replaceJob deletes the Job and creates it again, with the patches, their records and every owner.
func (s *session) replaceJob(ctx context.Context) (stale bool, err error) {
	job, err := pendingJob(s.Plan)
	if err != nil {
		return false, err
	}
	// The file is a manifest that a person could create, with no records or owners.
	file, err := saveJob(kinds.Replacement(s.Live, s.Write.Content))
	if err != nil {
		return false, fmt.Errorf("save the replacement before deleting the Job: %w", err)
	}
	s.engine.Announce(s.Ref, "the replacement is saved in "+file+" until it is created; if the Job goes missing, kubectl create -f restores it from there")
	ctx, cancel := context.WithTimeout(cluster.RetryUntil(context.WithoutCancel(ctx), time.Now().Add(creationTime)), creationTime)
	defer cancel()
	switch err := s.deleteJob(ctx); {
	case apierrors.IsConflict(err):
		s.discard(file)
		return true, nil
	case err != nil && !apierrors.IsNotFound(err):
		return false, err
	}
	created, err := s.createJob(ctx, job)
	if err != nil {
		return false, fmt.Errorf("the Job was deleted, but not created again; once it is gone, restore it with kubectl create -f %s: %s", file, err.Error())
	}
	s.discard(file)
	s.Latest = created
	for _, companion := range s.companions.wanted {
		companion.SetOwnerReferences(ownedBy(created))
	}
	if err := s.companions.create(ctx); err != nil {
		s.engine.Announce(s.Ref, "the earlier values are not kept: "+err.Error())
	}
	return false, s.finish(ctx, created)
}

// pendingJob returns the replacement of a Job with its records, and a note of the owners that a second write hands out.
func pendingJob(plan planner.Plan) (*unstructured.Unstructured, error) {
	content, owners := toSend(plan).Render(undo.State{})
	job := kinds.Replacement(plan.Live, content)
	note, err := undo.PendingNote(&unstructured.Unstructured{}, job.Object, job.Object, owners, undo.RemovedBetween(plan.Before, plan.After))
	if err != nil {
		return nil, err
	}
	managedFields, err := plan.After.Home.Note(job, job.Object, note)
	job.SetManagedFields(managedFields)
	return job, err
}

// deleteJob deletes the version of the Job that was read, and returns a conflict only if the Job stays.
// When an answer is lost and a finalizer holds the Job, the retry conflicts with the deletion that has already begun.
func (s *session) deleteJob(ctx context.Context) error {
	only := &metav1.Preconditions{UID: new(s.Live.GetUID()), ResourceVersion: new(s.Live.GetResourceVersion())}
	err := s.engine.Client.Delete(ctx, s.Resource, s.Ref.Namespace, s.Ref.Name, only, false)
	if !apierrors.IsConflict(err) {
		return err
	}
	job, readErr := s.engine.Client.Get(ctx, s.Resource, s.Ref.Namespace, s.Ref.Name)
	if readErr != nil || job.GetUID() == s.Live.GetUID() && job.GetDeletionTimestamp() != nil {
		return readErr
	}
	return err
}

// createJob waits for the old Job's finalizers, and knows its own Job when an answer was lost.
func (s *session) createJob(ctx context.Context, job *unstructured.Unstructured) (created *unstructured.Unstructured, err error) {
	for range cluster.Attempts(ctx, 0) {
		created, err = s.engine.Client.Create(ctx, s.Resource, job, cluster.WriteOptions{Manager: undo.PendingManager})
		if !apierrors.IsAlreadyExists(err) {
			return created, err
		}
		existing, readErr := s.engine.Client.Get(ctx, s.Resource, s.Ref.Namespace, s.Ref.Name)
		if readErr == nil && existing.GetUID() != s.Live.GetUID() {
			if slices.Equal(undo.Stored(existing), undo.Stored(job)) {
				return existing, nil
			}
			return nil, err
		}
	}
	return nil, err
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
func (s *session) discard(file string) {
	if err := os.Remove(file); err != nil {
		s.engine.Announce(s.Ref, "the saved replacement is no longer needed, but stays: "+err.Error())
	}
}
