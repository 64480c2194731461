package appset

import (
	"context"
	"fmt"
	"reflect"
	"time"
)

// MaxApplications is the most applications that an ApplicationSet may generate, and the most results of
// any of its generators.
const MaxApplications = 10_000

const (
	// maxValue is the most bytes in one value: a spec, a file, a set of parameters, an application or what a function
	// takes or returns. Each item within it counts as itemSize more.
	maxValue = 4 << 20
	itemSize = 16
	maxDepth = 100
	// maxOutput is the most bytes in all applications.
	maxOutput = 64 << 20
	// maxWork is the most bytes that generators and templates may handle in all.
	maxWork = 512 << 20
	// maxTime is how long all templates of an ApplicationSet may run together. The other limits are normally reached first.
	maxTime = 30 * time.Second
)

var (
	errTooMany  = fmt.Errorf("gives more than the limit of %d results: split the ApplicationSet", MaxApplications)
	errTooLarge = fmt.Errorf("a value is larger than the limit of %d MiB", maxValue>>20)
	errTooDeep  = fmt.Errorf("a value contains itself, or has more than the limit of %d levels", maxDepth)
)

// budget is how much of its limits an expansion has used.
type budget struct {
	ctx           context.Context
	work, written int
}

func (b *budget) spend(work int) error {
	if b.work += work; b.work > maxWork {
		return fmt.Errorf("generators and templates handle more than the limit of %d MiB: split or simplify the ApplicationSet", maxWork>>20)
	}
	return b.ctx.Err()
}

// handle charges a value's size to the budget. If it succeeds, the value is small enough to copy or print.
func (b *budget) handle(value any) error {
	size, err := measure(value)
	if err != nil {
		return err
	}
	return b.spend(size)
}

func (b *budget) output(application any) error {
	size, err := measure(application)
	if b.written += size; err == nil && b.written > maxOutput {
		return fmt.Errorf("the applications are larger than the limit of %d MiB in all: split the ApplicationSet", maxOutput>>20)
	}
	return err
}

// measure returns the size of a value, and gives up at maxValue. What is shared counts as often as it would be printed.
func measure(value any) (int, error) {
	var size ruler
	err := size.add(reflect.ValueOf(value), 0)
	return int(size), err
}

type ruler int

func (r *ruler) add(value reflect.Value, depth int) (err error) {
	if value.Kind() == reflect.Interface {
		value = value.Elem()
	}
	*r += itemSize
	if value.Kind() == reflect.String {
		*r += ruler(value.Len())
	}
	switch {
	case *r > maxValue:
		return errTooLarge
	case depth > maxDepth:
		return errTooDeep
	case value.Kind() == reflect.Slice:
		for i := 0; i < value.Len() && err == nil; i++ {
			err = r.add(value.Index(i), depth+1)
		}
	case value.Kind() == reflect.Map:
		for entry := value.MapRange(); err == nil && entry.Next(); {
			if err = r.add(entry.Key(), depth+1); err == nil {
				err = r.add(entry.Value(), depth+1)
			}
		}
	}
	return err
}
