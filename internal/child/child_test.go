package child

import (
	"context"
	"fmt"
	"log"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == argument {
		fmt.Print("what a program prints as it is initialized\x00")
	}
	Main()
	os.Exit(m.Run())
}

func endless(n int) int { return endless(n+1) + 1 } // It is to overflow the stack.

var testTask = NewTask("test", func() Worker[string, string, string, string] {
	return func(order string, ask func(string) string) string {
		switch order {
		case "fatal":
			log.Print("a warning")
			log.Fatal("two\nlines")
		case "recurse":
			endless(0)
		case "grow":
			for kept := [][]byte{}; ; {
				kept = append(kept, make([]byte, 1<<20)) // It is only to take memory.
			}
		case "leap":
			runtime.KeepAlive(make([]byte, 4<<30))
			time.Sleep(time.Hour)
		case "hang":
			ask("started")
			time.Sleep(time.Hour)
		case "environment":
			return strings.Join(os.Environ(), " ")
		case "start":
			_, err := start(context.Background(), "test", Limits{})
			return fmt.Sprint(err)
		}
		fmt.Println("noise")
		return ask(order) + ask("")
	}
})

func open(ctx context.Context, t *testing.T, limits Limits) *Session[string, string, string, string] {
	t.Helper()
	s, err := testTask.Open(ctx, &limits)
	require.NoError(t, err)
	t.Cleanup(s.Close)
	return s
}

func echo(question string) string { return "<" + question + ">" }

func TestAChildCarriesOutOrders(t *testing.T) {
	t.Setenv("SYNCLINE_TOKEN", "hunter2")
	s := open(t.Context(), t, Limits{})
	run := func(order string) string {
		result, err := s.Run(order, echo)
		require.NoError(t, err)
		return result
	}
	assert.Equal(t, "<a\xff><>", run("a\xff"))
	assert.NotContains(t, run("environment"), "hunter2")
	assert.Contains(t, run("start"), "isolate.Main", "a child is like a program that has not called Main")
	s.Close()
	assert.NotNil(t, s.process.cmd.ProcessState)
	assert.Empty(t, places)
}

func TestTheEndOfAChildIsAnErrorOfItsOwn(t *testing.T) {
	other := open(t.Context(), t, Limits{})
	for order, want := range map[string]string{
		"fatal": "the build's process exited early: two\nlines", "recurse": "(MaxMemory)", "grow": "(MaxMemory)", "leap": "(MaxMemory)",
	} {
		s := open(t.Context(), t, Limits{MaxMemory: 32 << 20})
		_, err := s.Run(order, echo)
		require.ErrorContains(t, err, want, order)
		_, again := s.Run("a", echo)
		assert.Equal(t, err, again)
	}
	_, err := other.Run("a", echo)
	assert.NoError(t, err)
}

func TestAChildThatHangsIsEnded(t *testing.T) {
	t.Run("by the timeout", func(t *testing.T) {
		s := open(t.Context(), t, Limits{Timeout: time.Hour})
		_, err := s.Run("hang", func(string) string { s.process.spent = time.Hour; return "" })
		assert.ErrorContains(t, err, "more than 1h0m0s (Timeout)")
	})
	t.Run("by the context", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		_, err := open(ctx, t, Limits{}).Run("hang", func(string) string { cancel(); return "" })
		assert.ErrorIs(t, err, context.Canceled)
	})
	t.Run("by the end of its input, as when the parent dies", func(t *testing.T) {
		p := open(t.Context(), t, Limits{}).process
		_, err := p.exchange("hang", new(string), new(string))
		require.NoError(t, err)
		require.NoError(t, p.out.Encode(""))
		require.NoError(t, p.stdin.Close())
		assert.NoError(t, p.cmd.Wait())
	})
}
