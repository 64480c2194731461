// Package child does work that may crash or run away in a child process of the same program.
//
// The two talk in gob over the child's standard input and output. After the child's greeting and the parent's [setup],
// the parent sends an order. The child then sends any number of questions, each of which is answered, and a result.
package child

import (
	"context"
	"encoding/gob"
	"time"
)

// Limits bounds a child process. A field that is zero or negative has its default.
type Limits struct {
	// Timeout counts only the time for which the parent waits for the child.
	Timeout   time.Duration
	MaxMemory int64
}

const (
	defaultTimeout   = 90 * time.Second
	defaultMaxMemory = 1 << 30
)

// setup is the parent's first message.
type setup struct {
	Task      string
	MaxMemory int64
}

// Worker turns an order into a result. All that it needs from outside, it asks for.
type Worker[Order, Question, Answer, Result any] func(order Order, ask func(Question) Answer) Result

// Task is a kind of work. Its four types must suit gob.
type Task[Order, Question, Answer, Result any] struct {
	name      string
	newWorker func() Worker[Order, Question, Answer, Result]
}

// servers has the child's side of each task. It does not change once packages are initialized.
var servers = map[string]func(*gob.Decoder, *gob.Encoder){}

// NewTask registers a task. Call it while packages are initialized, so that a child knows the task too. Each session has a
// worker of its own, which may keep state between orders.
func NewTask[O, Q, A, R any](name string, newWorker func() Worker[O, Q, A, R]) Task[O, Q, A, R] {
	servers[name] = func(in *gob.Decoder, out *gob.Encoder) {
		ask := func(question Q) (answer A) {
			must(out.Encode(false))
			must(out.Encode(question))
			must(in.Decode(&answer))
			return answer
		}
		for work := newWorker(); ; {
			var order O
			must(in.Decode(&order))
			result := work(order, ask)
			must(out.Encode(true))
			must(out.Encode(result))
		}
	}
	return Task[O, Q, A, R]{name, newWorker}
}

// Session is a series of orders to one worker. It is not safe for concurrent use.
type Session[Order, Question, Answer, Result any] struct {
	// One of these is set.
	local   Worker[Order, Question, Answer, Result]
	process *process
}

// Open starts a child process, which ends with ctx and must be closed. With nil limits the work is done in this process.
func (t Task[O, Q, A, R]) Open(ctx context.Context, limits *Limits) (*Session[O, Q, A, R], error) {
	if limits == nil {
		return &Session[O, Q, A, R]{local: t.newWorker()}, nil
	}
	p, err := start(ctx, t.name, *limits)
	if err != nil {
		return nil, err
	}
	return &Session[O, Q, A, R]{process: p}, nil
}

// Run sends an order to the worker, answers its questions and returns the result. An error means that the child has ended,
// and may quote the child's input.
func (s *Session[O, Q, A, R]) Run(order O, answer func(Q) A) (result R, err error) {
	if s.process == nil {
		return s.local(order, answer), nil
	}
	var next any = order
	for {
		var question Q
		done, err := s.process.exchange(next, &question, &result)
		if done || err != nil {
			return result, err
		}
		next = answer(question)
	}
}

// Close ends the child, and waits until it is gone.
func (s *Session[O, Q, A, R]) Close() {
	if s.process != nil {
		s.process.stop()
	}
}
