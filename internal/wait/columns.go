package wait

import (
	"context"
	"fmt"
	"sync"

	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// columnsRead is the printer columns of one version of a target. get waits until they are read, and gives none if that has failed.
type columnsRead struct {
	version string
	get     func() []verdict.Column
}

// askForColumns begins to read the columns, if the subject needs them, so that they come side by side with its related objects.
func (w *waiter) askForColumns(s verdict.Subject) {
	switch {
	case len(w.goal.For) > 0 || !w.run.Rules.NeedsColumns(s):
		w.columns = columnsRead{}
	case w.columns.get == nil || w.columns.version != s.Object.GetResourceVersion():
		r, resource, name := w.run, w.target.Resource, w.target.Ref
		get := sync.OnceValue(func() []verdict.Column { return r.readColumns(resource, name.Namespace, name.Name) })
		w.columns = columnsRead{version: s.Object.GetResourceVersion(), get: get}
		go get()
	}
}

// withColumns does not wait for them while the subject's workloads are still to be read, since it is then judged again.
func (w *waiter) withColumns(s verdict.Subject) verdict.Subject {
	if w.columns.get != nil && !s.Related.Owned.Pending {
		s.Related.Columns = w.columns.get()
	}
	return s
}

func (r *run) readColumns(resource cluster.Resource, namespace, name string) []verdict.Column {
	if r.columnReads.Acquire(r.waiting, 1) != nil {
		return nil
	}
	defer r.columnReads.Release(1)
	ctx, cancel := context.WithTimeout(cluster.RetryBriefly(r.waiting), directReadTime)
	defer cancel()
	table, err := r.client.GetTable(ctx, resource, namespace, name)
	if err != nil || len(table.Rows) != 1 || len(table.Rows[0].Cells) != len(table.ColumnDefinitions) {
		return nil
	}
	var columns []verdict.Column
	for i, cell := range table.Rows[0].Cells {
		if cell != nil {
			columns = append(columns, verdict.Column{Name: table.ColumnDefinitions[i].Name, Cell: fmt.Sprint(cell)})
		}
	}
	return columns
}
