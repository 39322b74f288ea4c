// Package list sorts runs, and prints them as a table or as JSON lines.
package list

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/oteltrain/oteltrain/internal/loop/tally"
	"github.com/oteltrain/oteltrain/internal/view/report"
)

// An Order ranks runs. The zero value leaves them as they are.
type Order struct {
	name         string
	key          func(*report.Summary) any // a float64, a string, or nil if the run lacks it
	highestFirst bool
	isValue      bool // no other column shows it for every run
}

// kinds has the kinds of value in the order in which a bare name tries them.
var kinds = []string{"validation", "test", "training", "counter"}

var fixedOrders = map[string]Order{
	"name":               {key: func(r *report.Summary) any { return r.Name }},
	"state":              {key: func(r *report.Summary) any { return r.State }},
	"step":               {key: func(r *report.Summary) any { return float64(r.Step) }, highestFirst: true},
	"samples_per_second": {key: func(r *report.Summary) any { return known(r.SampleRate) }, highestFirst: true},
	"goodput":            {key: func(r *report.Summary) any { return known(r.Goodput) }, highestFirst: true},
}

// NewOrder returns the order by a value, a setting or a figure, best first. Its
// error lists the names that the runs have.
func NewOrder(runs []report.Summary, name string) (Order, error) {
	if name == "" {
		return Order{}, nil
	}
	all := orders(runs)
	o, ok := all[name]
	if !ok {
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool {
			kind, _, _ := strings.Cut(name, "/")
			return slices.Contains(kinds, kind)
		})
		return o, fmt.Errorf("-sort %s: no run has that; want one of %s", name, strings.Join(names, ", "))
	}
	o.name = name
	return o, nil
}

// orders has every name that the runs can be sorted by. Where two things share a
// name, the one that is added later wins.
func orders(runs []report.Summary) map[string]Order {
	all := map[string]Order{}
	for _, run := range runs {
		for name := range run.Params {
			all[name] = Order{key: func(r *report.Summary) any { return sortable(r.Params[name]) }}
		}
	}
	maximized := map[string]bool{} // as the runs' hooks say
	for _, run := range runs {
		if run.Best != nil {
			maximized[run.Best.Name] = run.Best.Maximize
		}
	}
	// All runs are compared by one kind, so that one's training loss cannot beat another's validation loss.
	for _, kind := range slices.Backward(kinds) {
		for _, run := range runs {
			for _, v := range run.Values {
				if v.Kind == kind {
					highest, said := maximized[v.Name]
					all[kind+"/"+v.Name] = Order{key: lastValue(kind, v.Name), highestFirst: highest || !said && v.Gain, isValue: true}
					all[v.Name] = all[kind+"/"+v.Name]
				}
			}
		}
	}
	for _, name := range slices.Backward(bestNames(runs)) {
		best, last := bestValue(name), lastValue("validation", name)
		all[name] = Order{
			key: func(r *report.Summary) any { return cmp.Or(best(r), last(r)) }, highestFirst: maximized[name],
			isValue: slices.ContainsFunc(runs, func(r report.Summary) bool { return best(&r) == nil && last(&r) != nil }),
		}
		all["best"] = all[name]
	}
	maps.Copy(all, fixedOrders)
	return all
}

// bestNames returns the values that the runs go by, the most common first.
func bestNames(runs []report.Summary) []string {
	uses := map[string]int{}
	for _, run := range runs {
		if run.Best != nil {
			uses[run.Best.Name]++
		}
	}
	return slices.SortedFunc(maps.Keys(uses), func(a, b string) int { return cmp.Or(uses[b]-uses[a], cmp.Compare(a, b)) })
}

func lastValue(kind, name string) func(*report.Summary) any {
	return func(r *report.Summary) any {
		if i := slices.IndexFunc(r.Values, func(v report.Value) bool { return v.Kind == kind && v.Name == name }); i >= 0 {
			return float64(r.Values[i].Value)
		}
		return nil
	}
}

func bestValue(name string) func(*report.Summary) any {
	return func(r *report.Summary) any {
		if r.Best != nil && r.Best.Name == name {
			return r.Best.Value
		}
		return nil
	}
}

func known(v *float64) any {
	if v == nil {
		return nil
	}
	return *v
}

func sortable(setting any) any {
	switch v := setting.(type) {
	case nil, float64:
		return v
	case int64:
		return float64(v)
	}
	return fmt.Sprint(setting)
}

// Sort puts the best first, or the worst. Either way, runs whose value is missing
// or not finite come last.
func (o Order) Sort(runs []report.Summary, reverse bool) {
	if o.key == nil {
		if reverse {
			slices.Reverse(runs)
		}
		return
	}
	sign := 1
	if o.highestFirst != reverse {
		sign = -1
	}
	slices.SortStableFunc(runs, func(a, b report.Summary) int {
		x, y := o.key(&a), o.key(&b)
		if c := cmp.Compare(class(x), class(y)); c != 0 || class(x) == lacking {
			return c
		} else if class(x) == textual {
			return sign * cmp.Compare(x.(string), y.(string))
		}
		return sign * cmp.Compare(x.(float64), y.(float64))
	})
}

const (
	numeric = iota
	textual
	lacking
)

func class(key any) int {
	if v, ok := key.(float64); ok && tally.Finite(v) {
		return numeric
	} else if _, ok := key.(string); ok {
		return textual
	}
	return lacking
}
