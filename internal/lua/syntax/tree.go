// Package syntax parses Lua 5.1 source into a tree whose names are resolved.
//
// Every name in the tree is a global or points at its Variable, and by the end
// of the parse each Variable knows whether it is captured and whether it is ever
// reassigned. Error texts are those of the reference implementation.
package syntax

import "fmt"

// Limits on one chunk of source.
const (
	MaxNesting  = 200     // blocks and expressions inside one another
	MaxLocals   = 200     // live at once in one function
	MaxUpvalues = 255     // captured by one function
	MaxTokens   = 2 << 20 // bounds the memory that the tree takes
)

// An Error says why source does not compile.
type Error struct {
	Chunk   string
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %s", e.Chunk, e.Line, e.Message) }

// Catch, when deferred, turns a panic with an *Error into a returned error.
func Catch(err *error) {
	switch failure := recover().(type) {
	case nil:
	case *Error:
		*err = failure
	default:
		panic(failure)
	}
}

// A Variable is one declaration of a local.
type Variable struct {
	Name     string
	Owner    *Function
	Used     bool
	Captured bool // by an inner function
	Assigned bool // after its declaration
}

// A Function is a function body or a whole chunk.
type Function struct {
	Line     int // where it starts; 0 for a chunk
	EndLine  int
	Params   []*Variable
	Variadic bool
	UsesDots bool
	Arg      *Variable // the implicit local "arg" of a variadic function
	Upvalues []*Variable
	Body     []Stmt
}

// A Kind says what an Expr is, and which of its fields count.
type Kind uint8

// The kinds of expression.
const (
	Nil Kind = iota
	True
	False
	Number  // Number
	String  // Text
	Dots    // ...
	Local   // Var, which may belong to an enclosing function
	Global  // Text
	Index   // Left[Right]
	Call    // Left(List)
	Method  // Left:Text(List)
	Closure // Func
	Table   // {List}, where an item with a key is a Pair
	Pair    // [Left] = Right
	Paren   // (Left), only around what it changes: several values or a place
	Not     // unary operators take Left
	Negate
	Length
	Add // binary operators take Left and Right
	Sub
	Mul
	Div
	Mod
	Pow
	Concat
	Equal
	NotEqual
	Less
	LessEqual
	Greater
	GreaterEqual
	And
	Or
)

// An Expr is an expression.
type Expr struct {
	Kind        Kind
	Line        int32 // the line that an error in it is blamed on
	Left, Right *Expr
	List        []*Expr
	Number      float64
	Text        string
	Var         *Variable
	Func        *Function
}

// Multiple reports whether e can stand for any number of values.
func (e *Expr) Multiple() bool { return e.Kind == Call || e.Kind == Method || e.Kind == Dots }

// A Stmt is one of the statement types below, or an *Expr that is a call.
type Stmt any

type (
	// Declare is "local Vars = Values".
	Declare struct {
		Vars   []*Variable
		Values []*Expr
	}
	// DeclareFunction is "local function Var".
	DeclareFunction struct {
		Var   *Variable
		Value *Expr
	}
	// Assign is "Targets = Values".
	Assign struct {
		Targets, Values []*Expr
		Line            int32
	}
	// Do is a plain block.
	Do struct{ Body []Stmt }
	// Guarded is a block with its condition.
	Guarded struct {
		Cond *Expr
		Body []Stmt
	}
	// If runs the first branch whose condition holds, or Else.
	If struct {
		Branches []Guarded
		Else     []Stmt
	}
	// While tests before each round.
	While Guarded
	// Repeat tests after each round, in the scope of its body.
	Repeat Guarded
	// NumericFor is "for Var = Start, Limit, Step".
	NumericFor struct {
		Var                *Variable
		Start, Limit, Step *Expr
		Body               []Stmt
		Line               int32
	}
	// GenericFor is "for Vars in Values".
	GenericFor struct {
		Vars   []*Variable
		Values []*Expr
		Body   []Stmt
		Line   int32
	}
	// Return ends the function.
	Return struct{ Values []*Expr }
	// Break ends the innermost loop.
	Break struct{}
)
