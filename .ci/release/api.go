package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

// An api is a package's exported declarations. Its listing is Go without bodies, which
// people can read and the type checker can turn back into a package for apidiff.
type api struct{ *types.Package }

// loadPackages returns those of a module that others can import.
func loadPackages(dir string) (offers []offer, err error) {
	loaded, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedTypes}, "./...")
	if err != nil {
		return nil, err
	}
	if packages.PrintErrors(loaded) > 0 {
		return nil, errors.New("the checkout does not build")
	}
	for _, p := range loaded {
		if p.Name != "main" && !strings.Contains(p.PkgPath, "/internal/") {
			offers = append(offers, api{p.Types})
		}
	}
	return offers, nil
}

func (a api) file() string { return a.Name() + ".go.txt" }

func (a api) list() string {
	imports := map[string]bool{}
	w := apiWriter{qualify: func(p *types.Package) string {
		if p == a.Package {
			return ""
		}
		imports[p.Path()] = true
		return p.Name()
	}}
	var exported []types.Object
	for _, name := range a.Scope().Names() {
		if object := a.Scope().Lookup(name); object.Exported() {
			exported = append(exported, object)
			w.noteSeals(object.Type())
		}
	}
	for _, object := range exported {
		w.object(object)
	}
	head := "package " + a.Name() + "\n\n"
	for _, path := range slices.Sorted(maps.Keys(imports)) {
		head += fmt.Sprintf("import %q\n", path)
	}
	return head + "\n" + w.String()
}

type apiWriter struct {
	strings.Builder
	qualify types.Qualifier
	seals   []string // the unexported methods of exported interfaces
}

func (w *apiWriter) noteSeals(t types.Type) {
	if i, ok := t.Underlying().(*types.Interface); ok {
		for method := range i.Methods() {
			if !method.Exported() {
				w.seals = append(w.seals, method.Name())
			}
		}
	}
}

// method is a method's name and signature. A seal needs only its name.
func (w *apiWriter) method(f types.Object, signature types.Type) string {
	if !f.Exported() {
		return f.Name() + "()"
	}
	return f.Name() + strings.TrimPrefix(w.text(signature), "func")
}

func (w *apiWriter) text(t types.Type) string { return types.TypeString(t, w.qualify) }

func (w *apiWriter) object(object types.Object) {
	switch o := object.(type) {
	case *types.Const:
		typed := " " + w.text(o.Type())
		if strings.HasPrefix(typed, " untyped ") {
			typed = ""
		}
		fmt.Fprintf(w, "const %s%s = %s\n", o.Name(), typed, o.Val().ExactString())
	case *types.TypeName:
		if named, ok := o.Type().(*types.Named); ok {
			w.named(named)
			return
		}
		fmt.Fprintln(w, types.ObjectString(o, w.qualify))
	default:
		fmt.Fprintln(w, types.ObjectString(o, w.qualify))
	}
}

// named writes a type with all its exported methods, the promoted ones too.
func (w *apiWriter) named(t *types.Named) {
	fmt.Fprintf(w, "type %s %s\n", w.text(t), w.shape(t))
	if types.IsInterface(t) {
		return
	}
	var self types.Type = t
	if t.TypeParams() != nil {
		var own []types.Type
		for parameter := range t.TypeParams().TypeParams() {
			own = append(own, parameter)
		}
		self, _ = types.Instantiate(nil, t, own, false) // fails only if asked to validate
	}
	ofValue := types.NewMethodSet(self)
	for method := range types.NewMethodSet(types.NewPointer(self)).Methods() {
		receiver, f := w.text(self), method.Obj()
		if !f.Exported() && !slices.Contains(w.seals, f.Name()) {
			continue
		}
		if ofValue.Lookup(f.Pkg(), f.Name()) == nil {
			receiver = "*" + receiver
		}
		fmt.Fprintf(w, "func (%s) %s\n", receiver, w.method(f, method.Type()))
	}
}

// shape is a type's definition. Of a struct's unexported fields it keeps only whether
// they let it be compared.
func (w *apiWriter) shape(t *types.Named) string {
	if i, ok := t.Underlying().(*types.Interface); ok && i.IsMethodSet() {
		var methods []string
		for f := range i.Methods() {
			methods = append(methods, w.method(f, f.Type()))
		}
		return "interface{" + strings.Join(methods, "; ") + "}"
	}
	s, ok := t.Underlying().(*types.Struct)
	if !ok {
		return w.text(t.Underlying())
	}
	var fields []string
	for field := range s.Fields() {
		switch {
		case field.Exported() && field.Embedded():
			fields = append(fields, w.text(field.Type()))
		case field.Exported():
			fields = append(fields, field.Name()+" "+w.text(field.Type()))
		case !types.Comparable(field.Type()) && !slices.Contains(fields, "_ func()"):
			fields = append(fields, "_ func()")
		}
	}
	return "struct{" + strings.Join(fields, "; ") + "}"
}

func (a api) breaks(listing string) (broken []string, err error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, a.file(), listing, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	for _, declaration := range file.Decls {
		if f, ok := declaration.(*ast.FuncDecl); ok {
			f.Body = new(ast.BlockStmt) // a generic one must have one
		}
	}
	checker := types.Config{Importer: a, IgnoreFuncBodies: true}
	old, err := checker.Check(a.Path(), files, []*ast.File{file}, nil)
	if err != nil {
		return nil, err
	}
	for _, change := range apidiff.Changes(old, a.Package).Changes {
		if !change.Compatible {
			broken = append(broken, change.Message)
		}
	}
	return broken, nil
}

// Import gives a listing the packages that the API uses now.
func (a api) Import(path string) (*types.Package, error) {
	for _, p := range a.Imports() {
		if p.Path() == path {
			p.MarkComplete() // it has all that the API mentions
			return p, nil
		}
	}
	return nil, errors.New("the API no longer uses it")
}
