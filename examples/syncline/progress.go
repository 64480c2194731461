package main

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	gosync "sync"
	"time"

	"k8s.io/utils/clock"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/sync"
)

const frameTime = 125 * time.Millisecond

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// applicationOptions finds the end of a reason that is the same for all of an application's objects.
var applicationOptions = regexp.MustCompile(` \[(\w+=\w+ on the application(; )?)+\]$`)

// warningSubject finds the origin and the object with which a warning begins.
var warningSubject = regexp.MustCompile(`^(\S+: )?(\S+/)?[A-Z]\w* \S+: `)

// progress shows the engine's events. What has happened is printed for good; on a terminal, what is going on is
// redrawn below it.
type progress struct {
	console *console
	clock   clock.WithTicker
	// layout is for the progress stream. Warnings have foldsWarnings instead, as standard error may be
	// another kind of stream.
	layout        layout
	foldsWarnings bool
	// uninstalls is set for the verb delete. Its short form omits the reason for a deletion if that needs a second line.
	uninstalls bool

	mu gosync.Mutex
	// wave is the title of the wave that is under way, if there is one.
	wave  string
	since time.Time
	// unchanged counts the wave's unchanged objects in the short form. done has the other objects, until they are printed.
	unchanged int
	done      []item
	// warned counts the warnings by their text, without the origin and the object.
	warned map[string]int
	waits  []sync.Wait
	retry  string
}

func newProgress(c *console, at clock.WithTicker, steps, warnings layout) *progress {
	return &progress{console: c, clock: at, layout: steps, foldsWarnings: warnings.short, warned: map[string]int{}, since: at.Now()}
}

// animate keeps the live lines moving until stop is called, which removes them.
func (p *progress) animate() (stop func()) {
	if !p.console.isLive() {
		return p.flush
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
		p.flush()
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
	if event.Type != sync.EventObject {
		p.printDone()
	}
	switch event.Type {
	case sync.EventStarted, sync.EventFinished: // An operation may have failed within a wave.
		p.finishWave()
		p.countWarnings()
	case sync.EventWarning:
		p.warn(event.Message)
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

// flush prints the objects and warnings that are still held back, as when an operation stops within a wave.
func (p *progress) flush() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.printDone()
	p.countWarnings()
}

func (p *progress) printDone() {
	if len(p.done) > 0 {
		p.console.write(p.console.progressStream(), p.layout.fold(p.done)...)
	}
	p.done = nil
}

// warn prints a warning. The short form only counts a warning that has already been printed for several other objects.
func (p *progress) warn(warning string) {
	message := warningSubject.ReplaceAllString(warning, "")
	p.warned[message]++
	if !p.foldsWarnings || p.warned[message] < often {
		p.console.warn(warning)
	}
}

func (p *progress) countWarnings() {
	for _, message := range slices.Sorted(maps.Keys(p.warned)) {
		if held := p.warned[message] - (often - 1); held > 0 && p.foldsWarnings {
			p.console.warn(counted(held, "more object") + ": " + message)
		}
	}
	clear(p.warned)
}

func (p *progress) finishWave() {
	if p.unchanged > 0 {
		p.console.step(faint, fmt.Sprintf("  %d unchanged", p.unchanged))
	}
	p.wave, p.unchanged, p.waits = "", 0, nil
}

func (p *progress) showObject(result sync.ObjectResult) {
	if result.Action == sync.ActionUnchanged && result.Outcome == sync.OutcomeDone && p.wave != "" && p.layout.short {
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
	if !p.layout.short {
		p.console.step(look, mark+result.String())
		return
	}
	it := item{lead: span{look, mark + string(result.Action) + " "}, object: result.Object, reason: result.Message}
	result.Message = ""
	it.note = strings.TrimPrefix(result.String(), string(result.Action)+" "+result.Object.String())
	it.alone = result.Action.Destructive() || result.Outcome == sync.OutcomeFailed
	if !it.alone {
		it.reason = applicationOptions.ReplaceAllString(it.reason, "")
	}
	if p.uninstalls && result.Action == sync.ActionDelete && result.Outcome == sync.OutcomeDone && len(p.layout.heading(it, it.object.String())) > 1 {
		it.reason = ""
	}
	p.done = append(p.done, it)
	if it.alone {
		p.printDone()
	}
}

func (p *progress) showHook(run sync.HookRun) {
	look, message := green, fmt.Sprintf("  hook %s: %s", run.Object, run.Outcome)
	if run.Outcome != sync.HookSucceeded {
		look = red
		if run.Message != "" {
			message += ": " + run.Message
		}
	}
	p.waits = slices.DeleteFunc(p.waits, func(w sync.Wait) bool { return w.Object == run.Object })
	p.console.step(look, message)
}

func (p *progress) showWaits(waits []sync.Wait) {
	for _, w := range waits {
		known := slices.ContainsFunc(p.waits, func(old sync.Wait) bool {
			return old.String() == w.String() || p.layout.short && old.For == w.For && old.Object == w.Object && w.For != sync.WaitForWindow
		})
		// The wait for a window is printed even on a terminal, where the redrawn line could cut off the opening time.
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
	if len(p.done) > 0 {
		last := p.done[len(p.done)-1]
		lines.add(span{faint, fmt.Sprintf("  %d done, most recently ", len(p.done)+p.unchanged) + last.object.String()})
	}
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
