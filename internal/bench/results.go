package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/syncline-io/syncline/internal/bench/worker"
)

const kilobyte, megabyte = 1e3, 1e6

// metric is one figure of a report.
type metric func(worker.Report) float64

func wall(r worker.Report) float64      { return r.Wall.Seconds() }
func cpu(r worker.Report) float64       { return r.CPU.Seconds() }
func peak(r worker.Report) float64      { return float64(r.Peak) / megabyte }
func allocated(r worker.Report) float64 { return float64(r.Allocated) / megabyte }
func received(r worker.Report) float64  { return float64(r.Received) / megabyte }
func requests(r worker.Report) float64  { return float64(r.Requests) }
func writes(r worker.Report) float64    { return float64(r.Writes) }
func dryRuns(r worker.Report) float64   { return float64(r.DryRuns) }
func inARow(r worker.Report) float64    { return float64(r.InARow) }
func stateSize(r worker.Report) float64 { return float64(r.StateSize) / kilobyte }

// results are the figures of a run. A figure that was not measured is NaN, and so is whatever is computed from it.
type results struct {
	// works are in the order of their first report.
	works   []string
	reports map[series][]worker.Report
	targets []target
}

type series struct {
	work string
	by   contender
}

// target is a figure, and the bound that it should keep.
type target struct {
	name, contender string
	value           float64
	bound
}

// bound has no test for a figure that is only stated.
type bound struct {
	text, unit string
	holds      func(float64) bool
}

func atMost(limit float64, unit string) bound {
	return bound{"at most " + number(limit) + unit, unit, func(v float64) bool { return v <= limit }}
}

func atLeastTimes(limit float64) bound {
	return bound{"at least " + number(limit) + "x", "x", func(v float64) bool { return v >= limit }}
}

func under(limit float64, unit string) bound {
	return bound{"under " + number(limit) + unit, unit, func(v float64) bool { return v < limit }}
}

func overTimes(limit float64) bound {
	return bound{"over " + number(limit) + "x", "x", func(v float64) bool { return v > limit }}
}

func stated(unit string) bound { return bound{unit: unit} }

// record keeps a report, unless the work has no name.
func (r *results) record(work string, c contender, report worker.Report) {
	if work == "" {
		return
	}
	if !slices.Contains(r.works, work) {
		r.works = append(r.works, work)
	}
	if r.reports == nil {
		r.reports = map[series][]worker.Report{}
	}
	key := series{work, c}
	r.reports[key] = append(r.reports[key], report)
	progress("%-17s %-46s %7.3f s, %7.3f s of CPU, %5d requests", c.name, work, wall(report), cpu(report), report.Requests)
}

func (r *results) judge(c contender, name string, value float64, b bound) {
	r.targets = append(r.targets, target{name, c.name, value, b})
}

func (r *results) values(work string, c contender, of metric) []float64 {
	var values []float64
	for _, report := range r.reports[series{work, c}] {
		values = append(values, of(report))
	}
	return values
}

func (r *results) median(work string, c contender, of metric) float64 {
	return median(r.values(work, c, of))
}

func (r *results) most(work string, c contender, of metric) float64 {
	if values := r.values(work, c, of); len(values) > 0 {
		return slices.Max(values)
	}
	return math.NaN()
}

func median(values []float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// percentile is the least of the values that the given percentage of them do not exceed.
func percentile(values []float64, percent int) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	return slices.Sorted(slices.Values(values))[(len(values)*percent+99)/100-1]
}

// againstFloor is c's time in units of the floor that applies in the same way.
func (r *results) againstFloor(work string, c contender) float64 {
	i := slices.IndexFunc(contenders, func(f contender) bool { return f.role == floor && f.serverSide == c.serverSide })
	return r.median(work, c, wall) / r.median(work, contenders[i], wall)
}

// againstPeers is how many times faster c is than the fastest peer that ran.
func (r *results) againstPeers(work string, c contender) float64 {
	return r.bestPeer(work) / r.median(work, c, wall)
}

// bestPeer is the time of the fastest peer that ran.
func (r *results) bestPeer(work string) float64 {
	best := math.NaN()
	for _, other := range contenders {
		if time := r.median(work, other, wall); other.role == peer && (math.IsNaN(best) || time < best) {
			best = time
		}
	}
	return best
}

func (r *results) markdown() string {
	var figures, targets [][]string
	for _, work := range r.works {
		for _, c := range append(slices.Clone(contenders), bothWays) {
			if row := r.row(work, c); row != nil {
				figures = append(figures, row)
			}
		}
	}
	for _, t := range r.targets {
		targets = append(targets, t.row())
	}
	return table(figures, "work", "contender", "wall s", "range", "CPU s", "peak MB", "allocated MB", "received MB", "requests", "writes", "dry runs") +
		table(targets, "figure", "contender", "measured", "target", "holds")
}

func (r *results) row(work string, c contender) []string {
	times := r.values(work, c, wall)
	if len(times) == 0 {
		return nil
	}
	row := []string{work, c.name, number(median(times)), number(slices.Min(times)) + " to " + number(slices.Max(times))}
	for _, of := range []metric{cpu, peak, allocated, received} {
		cell := "" // Not every contender can tell all of these.
		if value := r.median(work, c, of); value > 0 {
			cell = number(value)
		}
		row = append(row, cell)
	}
	for _, of := range []metric{requests, writes, dryRuns} {
		row = append(row, number(r.median(work, c, of)))
	}
	return row
}

func (t target) row() []string {
	measured, verdict := number(t.value)+t.unit, "**no**"
	switch {
	case math.IsNaN(t.value):
		measured, verdict = "not measured", ""
	case t.holds == nil:
		verdict = ""
	case t.holds(t.value):
		verdict = "yes"
	}
	return []string{t.name, t.contender, measured, t.text, verdict}
}

// number has three significant digits, or all of those before the point.
func number(value float64) string {
	if math.Abs(value) >= 100 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

func table(rows [][]string, header ...string) string {
	if len(rows) == 0 {
		return ""
	}
	var text strings.Builder
	for _, row := range slices.Concat([][]string{header, slices.Repeat([]string{"---"}, len(header))}, rows) {
		fmt.Fprintf(&text, "| %s |\n", strings.Join(row, " | "))
	}
	return "\n" + text.String()
}
