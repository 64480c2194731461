package main

import (
	"fmt"
	"slices"
	gosync "sync"
	"time"

	"k8s.io/utils/clock"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/sync"
)

const frameTime = 125 * time.Millisecond

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// progress shows the engine's events. What has happened is printed for good; on a terminal, what is going on is
// redrawn below it.
type progress struct {
	console *console
	clock   clock.WithTicker

	mu gosync.Mutex
	// wave is the title of the wave that is under way, if there is one.
	wave  string
	since time.Time
	// unchanged counts the wave's objects that a terminal sums up instead of listing.
	unchanged int
	waits     []sync.Wait
	retry     string
}

func newProgress(c *console, at clock.WithTicker) *progress {
	return &progress{console: c, clock: at, since: at.Now()}
}

// animate keeps the live lines moving until stop is called, which removes them.
func (p *progress) animate() (stop func()) {
	if !p.console.isLive() {
		return func() {}
	}
	ticker, done := p.clock.NewTicker(frameTime), make(chan struct{})
	var frames gosync.WaitGroup
	frames.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-ticker.C():
				p.mu.Lock()
				p.redraw()
				p.mu.Unlock()
			}
		}
	})
	return func() {
		close(done)
		frames.Wait()
		ticker.Stop()
		p.console.setLive(nil)
	}
}

// resume shows where a stored operation stands, since the engine reports only what changes.
func (p *progress) resume(state sync.State) {
	if cursor := state.Cursor; cursor.Phase != "" {
		p.show(sync.Event{Type: sync.EventWaveStarted, Phase: cursor.Phase, Wave: cursor.Wave, Time: cursor.Since.Time})
	}
	waits := slices.DeleteFunc(slices.Clone(state.Waiting), func(w sync.Wait) bool {
		return w.For == sync.WaitForConfirmation && state.Request.Confirmed
	})
	p.show(sync.Event{Type: sync.EventWaiting, Waiting: waits})
}

func (p *progress) show(event sync.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	retry := ""
	switch event.Type {
	case sync.EventStarted: // Under run, the last operation may have failed within a wave.
		p.finishWave()
	case sync.EventWarning:
		p.console.warn(event.Message)
	case sync.EventWaveStarted:
		p.startWave(waveTitle(event.Phase, event.Wave), event.Time)
	case sync.EventObject:
		p.showObject(*event.Object)
	case sync.EventHookFinished:
		p.showHook(*event.Hook)
	case sync.EventWaiting:
		p.showWaits(event.Waiting)
	case sync.EventRetrying:
		if retry = event.Message; retry != p.retry && !p.console.isLive() {
			p.console.step(plain, "  "+retry)
		}
	case sync.EventWaveFinished:
		p.finishWave()
	}
	p.retry = retry
	p.redraw()
}

func waveTitle(phase hooks.Phase, wave int) string { return fmt.Sprintf("%s wave %d", phase, wave) }

func (p *progress) startWave(title string, at time.Time) {
	if title == p.wave { // a replayed step
		return
	}
	p.finishWave()
	p.wave, p.since = title, at
	p.console.step(bold, title)
}

func (p *progress) finishWave() {
	if p.unchanged > 0 {
		p.console.step(faint, fmt.Sprintf("  %d unchanged", p.unchanged))
	}
	p.wave, p.unchanged, p.waits = "", 0, nil
}

func (p *progress) showObject(result sync.ObjectResult) {
	if result.Action == sync.ActionUnchanged && result.Outcome == sync.OutcomeDone && p.wave != "" && p.console.isLive() {
		p.unchanged++
		return
	}
	mark, look := markOf(result.Action)
	switch result.Outcome {
	case sync.OutcomeFailed:
		look = boldRed
	case sync.OutcomeUnverified:
		look = yellow
	}
	p.console.step(look, mark+result.String())
}

func (p *progress) showHook(run sync.HookRun) {
	look, message := green, fmt.Sprintf("  hook %s: %s", run.Object, run.Outcome)
	if run.Outcome != sync.HookSucceeded {
		if look = red; run.Message != "" {
			message += ": " + run.Message
		}
	}
	p.waits = slices.DeleteFunc(p.waits, func(w sync.Wait) bool { return w.Object == run.Object })
	p.console.step(look, message)
}

func (p *progress) showWaits(waits []sync.Wait) {
	for _, w := range waits {
		known := slices.ContainsFunc(p.waits, func(old sync.Wait) bool { return old.String() == w.String() })
		// A live line is cut to the screen, and the time at which a window opens comes last.
		if !known && (!p.console.isLive() || w.For == sync.WaitForWindow) {
			p.console.step(plain, "  waiting for "+w.String())
		}
	}
	p.waits = slices.Clone(waits)
}

func (p *progress) redraw() {
	if !p.console.isLive() {
		return
	}
	elapsed := max(p.clock.Since(p.since), 0)
	activity := "working"
	if len(p.waits) > 0 {
		activity = "waiting"
	}
	if p.wave != "" {
		activity = p.wave + ": " + activity
	}
	var lines text
	frame := spinner[int(elapsed/frameTime)%len(spinner)]
	lines.add(span{cyan, string(frame) + " "}, span{bold, activity}, span{faint, " " + elapsed.Truncate(time.Second).String()})
	if p.retry != "" {
		lines.add(span{yellow, "  " + p.retry})
	}
	for _, w := range p.waits {
		waited := max(p.clock.Since(w.Since.Time), 0).Truncate(time.Second)
		subject := fmt.Sprintf("%s of %s", w.For, w.Object)
		switch w.For {
		case sync.WaitForWindow:
			subject = "a sync window"
		case sync.WaitForOperation:
			subject = "its turn"
		}
		lines.add(span{yellow, "  " + waited.String()}, span{plain, " for " + subject})
		lines.add(span{faint, "    " + w.Reason})
	}
	p.console.setLive(lines)
}
