package main

import "context"

// steps measures a Step that waits for the first wave of a large application, whose revision is rendered already.
// The later waves are never written, which is what makes this quicker than scale.
func (b *bench) steps(ctx context.Context) error {
	objects := scaleFactor * b.objects
	work := sized(waitingStep+", revision rendered", objects)
	return interleave(1, b.chosen(subject), func(c contender) error {
		a, err := b.newApp(ctx, mixed(objects))
		if err != nil {
			return err
		}
		a.Revision = "1"
		return b.inProcess(ctx, c, func(p *process) error {
			p.cached = true
			if err := a.waitInVain(ctx, p, work, shortRepeats*b.repeats); err != nil {
				return err
			}
			b.results.judge(c, work, b.results.median(work, c, wall)*1e3, atMost(20, " ms"))
			return nil
		})
	})
}
