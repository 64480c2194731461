package appset

import (
	"errors"
	"fmt"
	"strings"
	"text/template"
	"text/template/parse"
	"time"

	"github.com/syncline-io/syncline/internal/message"
)

const (
	maxTemplate = 1 << 20 // bytes in one Go template
	maxSteps    = 100_000 // actions and loop iterations in one run of a template
	maxNesting  = 32      // blocks within blocks, and templates within templates
	// stepCost and parseCost are the work of one step, and of parsing one byte.
	stepCost  = 64
	parseCost = 16
)

// The functions that [guard] puts into every template.
const (
	stepFunc    = "_step"
	enterFunc   = "_enter"
	leaveFunc   = "_leave"
	limitedFunc = "_limited"
)

// engine runs Go templates within limits. Package text/template has no limits, so each template is rewritten to call
// functions that count its steps and measure its values.
type engine struct {
	budget    *budget
	options   []string
	functions template.FuncMap
	guards    template.FuncMap
	parsed    map[string]*template.Template
	elapsed   time.Duration // in earlier runs

	// These are of the present run.
	started      time.Time
	steps, depth int
	out          strings.Builder
	exceeded     error
}

func newEngine(options []string, b *budget) *engine {
	e := &engine{budget: b, options: options, functions: template.FuncMap{}, parsed: map[string]*template.Template{}}
	e.guards = template.FuncMap{
		stepFunc:    func() (string, error) { return "", e.step(0) },
		enterFunc:   func() (string, error) { return "", e.step(1) },
		leaveFunc:   func() (string, error) { return "", e.step(-1) },
		limitedFunc: e.limited,
	}
	for name, function := range functions() {
		e.functions[name] = e.metered(name, function)
	}
	return e
}

func (e *engine) execute(text string, p params) (string, error) {
	e.started, e.steps, e.depth, e.exceeded = time.Now(), 0, 0, nil
	defer func() { e.elapsed += time.Since(e.started) }()
	e.out.Reset()
	t, err := e.parse(text)
	if err == nil {
		err = t.Execute(e, p)
	}
	switch {
	case e.exceeded != nil:
		return "", e.exceeded
	case err != nil:
		return "", errors.New(message.Clip(plainly.Replace(err.Error())))
	}
	return e.out.String(), nil
}

// plainly removes from a template's error the parts that its author did not write, such as the inserted function calls.
var plainly = strings.NewReplacer("template: :", "line ", `executing "" `, "", " | "+limitedFunc, "")

func (e *engine) parse(text string) (*template.Template, error) {
	if t := e.parsed[text]; t != nil {
		return t, nil
	}
	if len(text) > maxTemplate {
		return nil, fmt.Errorf("the template is larger than the limit of %d MiB", maxTemplate>>20)
	}
	used := template.FuncMap{} // Copying all functions would cost more than the rest of parsing.
	for name, function := range e.functions {
		if strings.Contains(text, name) {
			used[name] = function
		}
	}
	t, err := template.New("").Option(e.options...).Funcs(used).Parse(text)
	if err != nil {
		return nil, err
	}
	for _, defined := range t.Templates() {
		if err := guard(defined.Root, 0); err != nil {
			return nil, err
		}
	}
	e.parsed[text] = t.Funcs(e.guards) // Added after parsing, so that the template's author cannot call them.
	return t, e.spend((len(text) + stepCost) * parseCost)
}

// Write takes the template's output.
func (e *engine) Write(data []byte) (int, error) {
	if e.out.Len()+len(data) > maxValue {
		return 0, e.stop(errTooLarge)
	}
	return e.out.Write(data)
}

// stop records that a limit was exceeded, so that the error is reported as it is, and not as a failed call
// of an inserted function.
func (e *engine) stop(err error) error {
	if err != nil {
		e.exceeded = err
	}
	return err
}

func (e *engine) spend(work int) error {
	if e.elapsed+time.Since(e.started) > maxTime {
		return e.stop(fmt.Errorf("the templates run for longer than the limit of %s", maxTime))
	}
	return e.stop(e.budget.spend(work))
}

func (e *engine) step(deeper int) error {
	e.steps++
	if e.steps > maxSteps {
		return e.stop(fmt.Errorf("the template takes more than the limit of %d steps", maxSteps))
	}
	if e.depth += deeper; e.depth > maxNesting {
		return e.stop(fmt.Errorf("templates call each other to more than the limit of %d levels", maxNesting))
	}
	return e.spend(stepCost)
}

// limited returns its argument, or fails if it is too large. A value can grow after it was made, when the template function
// "set" changes a part of it.
func (e *engine) limited(value any) (any, error) {
	size, err := measure(value)
	if err != nil {
		return nil, e.stop(err)
	}
	return value, e.spend(itemSize + size/4)
}

// guard inserts calls into a block of a template, which count each run of the block and each step within it.
func guard(list *parse.ListNode, depth int) error {
	if list == nil {
		return nil
	}
	if depth > maxNesting {
		return fmt.Errorf("the template has more than the limit of %d levels", maxNesting)
	}
	nodes := []parse.Node{action(stepFunc)}
	for _, node := range list.Nodes {
		var branch *parse.BranchNode
		switch n := node.(type) {
		case *parse.ActionNode:
			guardPipe(n.Pipe)
			nodes = append(nodes, action(stepFunc), n)
		case *parse.TemplateNode:
			guardPipe(n.Pipe)
			nodes = append(nodes, action(enterFunc), n, action(leaveFunc))
		case *parse.IfNode:
			branch = &n.BranchNode
		case *parse.WithNode:
			branch = &n.BranchNode
		case *parse.RangeNode:
			branch = &n.BranchNode
		default:
			nodes = append(nodes, n)
		}
		if branch != nil {
			if err := guardBranch(branch, depth); err != nil {
				return err
			}
			nodes = append(nodes, node)
		}
	}
	list.Nodes = nodes
	return nil
}

func guardBranch(branch *parse.BranchNode, depth int) error {
	guardPipe(branch.Pipe)
	if err := guard(branch.List, depth+1); err != nil {
		return err
	}
	if branch.NodeType == parse.NodeIf {
		return guard(branch.ElseList, depth) // A long chain of "else if" is not deep.
	}
	return guard(branch.ElseList, depth+1)
}

// guardPipe sends the result of each command through [engine.limited], and the operands of eq and ne, whose errors
// print them.
func guardPipe(pipe *parse.PipeNode) {
	if pipe == nil {
		return
	}
	var commands []*parse.CommandNode
	for _, c := range pipe.Cmds {
		name, _ := c.Args[0].(*parse.IdentifierNode)
		for i, arg := range c.Args {
			if chain, ok := arg.(*parse.ChainNode); ok {
				arg = chain.Node
			}
			if inner, ok := arg.(*parse.PipeNode); ok {
				guardPipe(inner)
			}
			if i > 0 && name != nil && (name.Ident == "eq" || name.Ident == "ne") && arg.Type() != parse.NodeNil {
				c.Args[i] = pipeline(command(c.Args[i]), command(parse.NewIdentifier(limitedFunc)))
			}
		}
		commands = append(commands, c, command(parse.NewIdentifier(limitedFunc)))
	}
	pipe.Cmds = commands
}

func command(operand parse.Node) *parse.CommandNode {
	return &parse.CommandNode{NodeType: parse.NodeCommand, Pos: operand.Position(), Args: []parse.Node{operand}}
}

func pipeline(commands ...*parse.CommandNode) *parse.PipeNode {
	return &parse.PipeNode{NodeType: parse.NodePipe, Pos: commands[0].Pos, Cmds: commands}
}

func action(function string) parse.Node {
	return &parse.ActionNode{NodeType: parse.NodeAction, Pipe: pipeline(command(parse.NewIdentifier(function)))}
}
