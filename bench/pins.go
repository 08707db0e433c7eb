package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/rest"

	"kpatch.io/kpatch/internal/testing/testcluster"
)

const (
	otherPins = 100
	// The writes are timed in blocks, and each block gives one median.
	blocksInARound, writesInABlock = 5, 40
	// policyLoadTime is longer than the server takes to load its policies.
	policyLoadTime = 3 * time.Second

	pinnedPatch = "spec: {template: {spec: {containers: [{name: app, image: 'web:2', env: [{name: PINNED, value: a}]}]}}}\n"
)

var pinColumns = row{"Pins", "Figure"}

func (b *bench) pinCases() []benchCase {
	if b.Version.LessThan(version.MajorMinor(1, 34)) {
		fmt.Fprintf(os.Stderr, "bench: pins are left out, since Kubernetes %s has no API for them\n", b.Version)
		return nil
	}
	return []benchCase{{"Pins", b.measurePins}}
}

// measurePins makes its pins in a second cluster. Policies cannot be turned on and off between two writes,
// so writes take turns between that cluster and the usual one, which is still as new.
func (b *bench) measurePins(ctx context.Context) (rows []row, err error) {
	// The server warns of each write that a pin overrides.
	rest.SetDefaultWarningHandler(rest.NoWarnings{})
	pinned := *b
	if pinned.Cluster, err = testcluster.Start(ctx); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, pinned.Stop()) }()
	if rows, err = writeCosts(ctx, b, &pinned); err != nil {
		return nil, err
	}

	one := workload{objects: 1, create: createPausedDeployment, input: forEach(1, deploymentHeader+pinnedPatch), roundTrip: far}
	pinning := pinned.newSite(one).running(2, b.apply("--pin", "--force", "--wait=false")...)
	if err := pinned.takeTurns(ctx, pinning); err != nil {
		return nil, err
	}
	many := workload{objects: 500, create: createConfigMap, input: "metadata: {labels: {team: shop}}", first: b.apply("configmaps", "--all", "--pin")}
	policies, err := pinned.newSite(many).policiesAdded(ctx)
	return append(rows,
		row{"Seconds to pin one object, before its wait", pinning.seconds().String()},
		row{"Policies for one patch on 500 objects", strconv.Itoa(policies)}), err
}

// askKubectl runs kubectl in the cluster, and returns what it prints.
func (b *bench) askKubectl(ctx context.Context, stdin string, args ...string) (string, error) {
	cmd := b.Command(ctx, b.kubectl(), append([]string{"--kubeconfig", b.Kubeconfig, "--cache-dir", b.dir}, args...)...)
	cmd.Stdin = strings.NewReader(stdin)
	return output(cmd)
}

func (b *bench) policyNames(ctx context.Context) ([]string, error) {
	names, err := b.askKubectl(ctx, "", "get", "mutatingadmissionpolicies", "-o", "jsonpath={.items[*].metadata.name}")
	return strings.Fields(names), err
}

// policiesAdded sets a workload up, and returns how many mutating policies that has made.
func (s *site) policiesAdded(ctx context.Context) (int, error) {
	before, err := s.policyNames(ctx)
	if err == nil {
		err = s.setUp(ctx)
	}
	after, afterErr := s.policyNames(ctx)
	return len(after) - len(before), errors.Join(err, afterErr)
}

// copyPin gives the next objects copies of the policies and bindings that pin the first. The server compiles a policy
// several times while kpatch checks and writes it, so that a hundred runs would take minutes.
func (b *bench) copyPin(ctx context.Context, copies int) error {
	names, err := b.policyNames(ctx)
	if err != nil || len(names) != 1 {
		return errors.Join(err, fmt.Errorf("one pin has made the policies %q", names))
	}
	original, err := b.askKubectl(ctx, "", "get", "-o", "json",
		"mutatingadmissionpolicies,mutatingadmissionpolicybindings,validatingadmissionpolicies,validatingadmissionpolicybindings")
	if err != nil {
		return err
	}
	var manifests strings.Builder
	for i := 1; i <= copies; i++ {
		manifests.WriteString(strings.NewReplacer(names[0], fmt.Sprint(names[0], "-", i), objectName(0), objectName(i)).Replace(original))
	}
	_, err = b.askKubectl(ctx, manifests.String(), "create", "--validate=false", "-f", "-")
	return err
}

// A writer is an owner that applies one Deployment again and again, with a new label each time.
type writer struct {
	*site
	name    string
	release int
	// medians has the milliseconds of a write for each block.
	medians []float64
}

// writeCosts compares the same write with no pin in the cluster, beside the pins of other Deployments of its namespace, and under a pin of its own.
func writeCosts(ctx context.Context, plain, pinned *bench) ([]row, error) {
	w := workload{objects: otherPins + 1, create: createPausedDeployment, input: forEach(1, deploymentHeader+pinnedPatch)}
	without := plain.newSite(w)
	w.first = pinned.apply("--pin", "--force", "--wait=false")
	with := pinned.newSite(w)
	if err := errors.Join(without.setUp(ctx), with.setUp(ctx)); err != nil {
		return nil, err
	}
	if err := pinned.copyPin(ctx, otherPins-1); err != nil {
		return nil, err
	}
	time.Sleep(policyLoadTime)

	// Each comparison has its own turns, since a server that gets more of the writes answers faster.
	free := objectName(otherPins)
	earlier, earlierErr := pinned.policyTime(ctx)
	alone, beside, err := compareWriters(ctx, &writer{site: without, name: free}, &writer{site: with, name: free})
	later, laterErr := pinned.policyTime(ctx)
	if err := errors.Join(earlierErr, err, laterErr); err != nil {
		return nil, err
	}
	_, under, err := compareWriters(ctx, &writer{site: without, name: free}, &writer{site: with, name: objectName(0)})
	return []row{
		{"Milliseconds for a write, with no pins", alone.String()},
		{"Times that, with 100 pins on other objects", beside.String()},
		{"Milliseconds of such a write in admission policies, by the server's metrics", fmt.Sprintf("%.2f", 1000*(later.seconds-earlier.seconds)/(later.writes-earlier.writes))},
		{"Times the first, if one of the pins is its own", under.String()},
	}, err
}

// A policyTime is how long a server's two plugins for admission policies have taken so far, and over how many updates.
type policyTime struct{ seconds, writes float64 }

var policyMetric = regexp.MustCompile(`(?m)^apiserver_admission_controller_admission_duration_seconds_(sum|count)` +
	`\{name="(Mutating|Validating)AdmissionPolicy",operation="UPDATE",rejected="false",type="\w+"\} (\S+)$`)

// policyTime shows a cost that the difference between two servers' speeds would hide.
func (b *bench) policyTime(ctx context.Context) (total policyTime, err error) {
	metrics, err := b.askKubectl(ctx, "", "get", "--raw", "/metrics")
	for _, match := range policyMetric.FindAllStringSubmatch(metrics, -1) {
		value, parseErr := strconv.ParseFloat(match[3], 64)
		if err = errors.Join(err, parseErr); match[1] == "sum" {
			total.seconds += value
		} else if match[2] == "Validating" {
			total.writes += value
		}
	}
	return total, err
}

// compareWriters returns the milliseconds of one writer, and how many times as long another takes.
func compareWriters(ctx context.Context, base, other *writer) (milliseconds, ratio figure, err error) {
	// The first block warms both servers up.
	for range 1 + base.rounds*blocksInARound {
		if err := timeBlock(ctx, base, other); err != nil {
			return figure{}, figure{}, err
		}
	}
	// Each block has a ratio of its own, since a slow spell falls on all its writes alike.
	var ratios []float64
	for i := 1; i < len(base.medians); i++ {
		ratios = append(ratios, other.medians[i]/base.medians[i])
	}
	return figureOf(base.medians[1:]), figureOf(ratios), nil
}

// timeBlock has the writers take turns in a random order, so that none always follows the same one's aftermath.
func timeBlock(ctx context.Context, writers ...*writer) error {
	times := make([][]float64, len(writers))
	for range writesInABlock {
		for _, i := range rand.Perm(len(writers)) {
			w := writers[i]
			w.release++
			began := time.Now()
			if err := deploymentWith(true, w.release)(ctx, w.Client, w.namespaces[0], w.name); err != nil {
				return err
			}
			times[i] = append(times[i], time.Since(began).Seconds()*1000)
		}
	}
	for i, w := range writers {
		w.medians = append(w.medians, figureOf(times[i]).median)
	}
	return nil
}
