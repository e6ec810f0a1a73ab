package plan

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"reflect"
	"time"
)

// Language is what a function that is not built in is written in.
type Language string

// The languages.
const (
	SQL  Language = "sql"
	Wasm Language = "wasm"
	// Go functions are not part of the plan. The program that runs it has them, by name.
	Go Language = "go"
	// Pseudonym stands for the function of that name, which is built in but has a key to hide.
	Pseudonym Language = "pseudonym"
)

// Function is all that it takes to run an OpFunction. No description of a plan shows any of it.
type Function struct {
	Language Language
	// Body is a SQL function's, over a column for each argument. Most are inlined instead.
	Body *Expr `json:",omitempty"`
	// Symbol is the name under which a Go function is registered, or a module exports a function.
	Symbol string `json:",omitempty"`
	// Strict gives NULL, without a call, where an argument is NULL.
	Strict bool   `json:",omitempty"`
	Key    []byte `json:",omitempty"`

	// Module has the given Digest. The JSON of a plan holds it once, however many calls there are.
	Module *Module `json:"-"`
	Digest string  `json:",omitempty"`
	Limits Limits  `json:",omitzero"`
}

func (f *Function) equal(o *Function) bool {
	if f == nil || o == nil {
		return f == o
	}
	return f.Language == o.Language && f.Symbol == o.Symbol && f.Strict == o.Strict && f.Digest == o.Digest && f.Limits == o.Limits &&
		bytes.Equal(f.Key, o.Key) && (f.Body == nil || f.Body.Equal(o.Body))
}

// Limits bound one call into a WebAssembly module.
type Limits struct {
	Time time.Duration
	// Memory is in bytes.
	Memory int64
}

// Module is a WebAssembly binary.
type Module struct {
	Digest string
	Code   []byte
}

// NewModule returns a module with its digest.
func NewModule(code []byte) *Module {
	sum := sha256.Sum256(code)
	return &Module{Digest: hex.EncodeToString(sum[:]), Code: code}
}

// Fold is an aggregate that is made of scalar functions, as CREATE AGGREGATE gives them.
type Fold struct {
	// Initial is a constant.
	Initial *Expr
	// Step reads the state and then the arguments, Combine two states, and Final one. Combine may be nil.
	Step, Combine, Final *Expr
	// A strict function is spared the NULLs, by PostgreSQL's rules.
	StrictStep, StrictCombine bool `json:",omitempty"`
}

// Calls reports whether the operator has a function in some language.
func (n *Node) Calls(language Language) bool { return calls(n, language) }

func calls[Part Node | Expr](part *Part, language Language) (found bool) {
	eachFunction(reflect.ValueOf(part), func(f *Function) { found = found || f.Language == language })
	return found
}

// eachFunction visits the functions in a part of a plan, and not those of the plans within it. It uses
// reflection, so that no kind of operator can forget to list its expressions.
func eachFunction(v reflect.Value, visit func(*Function)) {
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() || v.Type() == reflect.TypeFor[*Plan]() {
			return
		}
		if f, ok := reflect.TypeAssert[*Function](v); ok {
			visit(f)
		}
		eachFunction(v.Elem(), visit)
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Field(i).CanInterface() {
				eachFunction(v.Field(i), visit)
			}
		}
	case reflect.Slice, reflect.Array:
		for i := 0; i < v.Len() && v.Type().Elem().Kind() != reflect.Uint8; i++ {
			eachFunction(v.Index(i), visit)
		}
	}
}

// barePlan is a Plan without its methods.
type barePlan Plan

// storedPlan is the JSON form of a plan.
type storedPlan struct {
	*barePlan
	Modules map[string]*Module `json:",omitempty"`
}

// MarshalJSON adds the modules of the plan's functions.
func (p *Plan) MarshalJSON() ([]byte, error) {
	stored := storedPlan{barePlan: (*barePlan)(p), Modules: map[string]*Module{}}
	eachFunction(reflect.ValueOf(stored.barePlan), func(f *Function) {
		if f.Module != nil {
			stored.Modules[f.Digest] = f.Module
		}
	})
	return json.Marshal(stored)
}

// UnmarshalJSON gives each function its module again.
func (p *Plan) UnmarshalJSON(data []byte) error {
	stored := storedPlan{barePlan: (*barePlan)(p)}
	err := json.Unmarshal(data, &stored)
	if err != nil {
		return err
	}
	eachFunction(reflect.ValueOf(stored.barePlan), func(f *Function) {
		if f.Module = stored.Modules[f.Digest]; f.Module == nil && f.Language == Wasm {
			err = fmt.Errorf("the plan lacks the module of its function %s", f.Symbol)
		}
	})
	return err
}
