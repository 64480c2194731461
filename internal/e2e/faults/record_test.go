package faults

import (
	"fmt"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// birth is the item that an object came from, and the operation during which the server first showed it.
type birth struct {
	id string
	op operation
}

// record is what the server really answered in one run.
type record struct {
	mu     sync.Mutex
	op     operation
	births map[types.UID]birth
	// lines tell of the current operation.
	lines []string
}

func newRecord() *record { return &record{births: map[types.UID]birth{}} }

func (r *record) begin(op operation) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.op, r.lines = op, nil
}

func (r *record) current() operation {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.op
}

func (r *record) saw(obj metav1.Object) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, known := r.births[obj.GetUID()]; !known {
		r.births[obj.GetUID()] = birth{obj.GetLabels()[idLabel], r.op}
	}
}

func (r *record) born(id string, op operation) (uids []types.UID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for uid, b := range r.births {
		if b == (birth{id, op}) {
			uids = append(uids, uid)
		}
	}
	return uids
}

func (r *record) note(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lines = append(r.lines, time.Now().Format("04:05.000 ")+fmt.Sprintf(format, args...))
}

func (r *record) trace() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Join(r.lines, "\n")
}
