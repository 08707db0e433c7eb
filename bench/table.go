package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A benchCase measures one piece of work, and returns its rows of a table. The flag -only chooses it by its name.
type benchCase struct {
	name    string
	measure func(context.Context) ([]row, error)
}

type row []string

// String has no spaces around the bars, which would count as words of the manual.
func (r row) String() string { return "|" + strings.Join(r, "|") + "|" }

// print prints a table in Markdown, each row as soon as it is measured.
func (b *bench) print(ctx context.Context, columns row, cases ...benchCase) (failures error) {
	heading := fmt.Sprintf("\n%s\n%s\n", columns, slices.Repeat(row{"---"}, len(columns)))
	for _, c := range cases {
		if !b.chosen.MatchString(c.name) || ctx.Err() != nil {
			continue
		}
		rows, err := c.measure(ctx)
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", c.name, err))
			continue
		}
		for _, r := range rows {
			fmt.Printf("%s%s\n", heading, r)
			heading = ""
		}
	}
	return failures
}

func comparisonsOf(subject string) row {
	return row{subject, "Seconds", "Peak MiB", "Against", "Its seconds", "Times as fast"}
}

// comparison has one row for each rival, or one for kpatch alone.
func comparison(work string, ours *contender, rivals ...*contender) []row {
	rows := []row{{work, ours.seconds().String(), ours.peakMiB().String(), "", "", ""}}
	for i, rival := range rivals {
		if i > 0 {
			rows = append(rows, make(row, len(rows[0])))
		}
		copy(rows[i][3:], row{rival.name, rival.seconds().String(), rival.seconds().over(ours.seconds()).String()})
	}
	return rows
}

// A figure is the median of some measurements, with the least and the greatest.
type figure struct{ median, least, most float64 }

func figureOf(values []float64) figure {
	sorted, last := slices.Sorted(slices.Values(values)), len(values)-1
	return figure{(sorted[last/2] + sorted[(last+1)/2]) / 2, sorted[0], sorted[last]}
}

// over is the ratio of two medians. Its range goes from the worst pair of measurements to the best.
func (f figure) over(other figure) figure {
	return figure{f.median / other.median, f.least / other.most, f.most / other.least}
}

// String gives the median three digits, and the range as many decimals.
func (f figure) String() string {
	decimals := min(max(2-int(math.Floor(math.Log10(f.median))), 0), 3)
	spell := func(v float64) string { return strconv.FormatFloat(v, 'f', decimals, 64) }
	return fmt.Sprintf("%s (%s–%s)", spell(f.median), spell(f.least), spell(f.most))
}
