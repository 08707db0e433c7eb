package report

import (
	"cmp"
	"strings"

	"kpatch.io/kpatch/internal/fleet"
)

// These are what the overview says of a cluster that gave no standing for a patch.
const (
	absent  fleet.Standing = "absent"
	unknown fleet.Standing = "unknown"
	skipped fleet.Standing = "skipped"
)

// printOverview follows the table of status --contexts with a line for each patch:
// "web.yaml: in place in staging, prod-1; drifted in prod-2".
func (t statusTable) printOverview(outcome fleet.Outcome) {
	if t.Layout != Table || t.Format != Text || t.Quiet || len(outcome.Contexts) < 2 {
		return
	}
	results := where(outcome.Results, func(result *fleet.Result) bool { return result.Patch != "" })
	for _, patch := range groupBy(results, func(result *fleet.Result) string { return result.Patch }) {
		standings := worstByContext(patch)
		standingIn := func(context fleet.ContextOutcome) fleet.Standing {
			if context.Unread {
				return unknown
			}
			return cmp.Or(standings[context.Name], absent)
		}
		groups := groupBy(outcome.Contexts, standingIn)
		parts := mapped(groups, func(group []fleet.ContextOutcome) string {
			names := mapped(group, func(context fleet.ContextOutcome) string { return context.Name })
			// The clusters that need attention are all named.
			if standing := standingIn(group[0]); standing != fleet.InPlace {
				return strings.ReplaceAll(string(standing), "-", " ") + " in " + strings.Join(names, ", ")
			}
			return "in place in " + someOf(names)
		})
		t.stderr.println(oneLine(patch[0].Patch + ": " + strings.Join(parts, "; ")))
	}
}

// worstByContext calls a patch in place in a cluster only if it is so on every object there. Drift outweighs all else.
func worstByContext(results []*fleet.Result) map[string]fleet.Standing {
	standings := map[string]fleet.Standing{}
	for _, result := range results {
		standing, soFar := result.Standing, standings[result.Context]
		if result.Err != nil {
			standing = unknown
		}
		if result.Elsewhere && soFar == "" {
			standing = skipped
		}
		if standing == fleet.Drifted || standing != "" && (soFar == "" || soFar == fleet.InPlace) {
			standings[result.Context] = standing
		}
	}
	return standings
}
