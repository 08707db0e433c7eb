package wait

import (
	"context"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

const logLines = 15

// crashLogs keeps the log of each container's first crash, because the pod or the log may be gone when the wait ends.
type crashLogs struct {
	client *cluster.Client
	kept   []crashLog
	// asked holds the crashes whose log has been asked for.
	asked map[crashKey]bool
}

type crashLog struct {
	problem verdict.PodProblem
	lines   []string
}

type crashKey struct {
	container string
	restarts  int64
}

// keep reads the logs of the containers that have crashed for the first time.
func (c *crashLogs) keep(ctx context.Context, problems []verdict.PodProblem) {
	for _, p := range problems {
		key := crashKey{p.Container, p.Restarts}
		if p.ExitCode == nil || c.asked[key] || len(c.asked) >= 2*detailedFindings || c.keptFor(p) != nil {
			continue
		}
		if c.asked == nil {
			c.asked = map[crashKey]bool{}
		}
		c.asked[key] = true
		if lines := c.read(ctx, p); lines != nil {
			c.kept = append(c.kept, crashLog{p, lines})
		}
	}
}

// lastLines returns the end of the log of the run that went wrong, or else that of the container's first crash.
func (c *crashLogs) lastLines(ctx context.Context, p verdict.PodProblem) []string {
	if lines := c.read(ctx, p); lines != nil || p.ExitCode == nil {
		return lines
	}
	return c.keptFor(p)
}

func (c *crashLogs) keptFor(p verdict.PodProblem) []string {
	for _, log := range c.kept {
		if log.problem.Container == p.Container {
			return log.lines
		}
	}
	return nil
}

func (c *crashLogs) read(ctx context.Context, p verdict.PodProblem) []string {
	if !p.HasLog {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, directReadTime)
	defer cancel()
	log, err := c.client.Logs(ctx, p.Namespace, p.Pod, p.Container, p.LogIsPrevious, logLines)
	if p.ExitCode != nil && !p.LogIsPrevious && c.restartedSince(ctx, p) {
		log, err = c.client.Logs(ctx, p.Namespace, p.Pod, p.Container, true, logLines)
	}
	// The kubelet says so in the place of the log, with status 200, if it has removed the container.
	if log = strings.TrimRight(log, "\r\n"); err != nil || log == "" || strings.HasPrefix(log, "unable to retrieve container logs for ") {
		return nil
	}
	return strings.Split(strings.ReplaceAll(log, "\r\n", "\n"), "\n")
}

// restartedSince reports whether the container has begun another run, whose log has taken the crashed one's place.
// It lists the pod, because a wait needs no right to get one.
func (c *crashLogs) restartedSince(ctx context.Context, p verdict.PodProblem) bool {
	pod := podsIn(p.Namespace)
	pod.name = p.Pod
	list, err := pod.list(ctx, c.client)
	if err != nil || len(list.Items) == 0 {
		return false
	}
	status := view.Of(list.Items[0]).Child("status")
	return slices.ContainsFunc(slices.Concat(status.Children("initContainerStatuses"), status.Children("containerStatuses")), func(container view.Map) bool {
		return container.Text("name") == p.Container && container.Count("restartCount") > p.Restarts
	})
}
