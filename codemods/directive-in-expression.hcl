description = "A template directive stands inside an expression, such as the argument of yamlencode()."

doc = unescape(<<-DOC
  # Invalid expression: Expected the start of an expression, but found an invalid expression token

  `%%{ if }` and `%%{ for }` leave out or repeat the *text* of a template. Between `$${` and `}` there is no text, only
  an expression, so the argument of `yamlencode` or `jsonencode` has to be built with expressions too.

  | The directive encloses | It becomes |
  |---|---|
  | Items of a list | `concat([...], condition ? [item] : [], [for x in xs : item])` |
  | Entries of an object | `merge({...}, condition ? { key = value } : {}, { for k, v in m : k => v })` |
  | One value or another | `condition ? a : b` |

  A conditional converts its items to one type, so each item that is not a string gets a conditional of its own.
  `concat` does the same if all its arguments are conditionals, and a leading `[]` stops that. For the same reason an
  `if` around a `for` becomes a loop of one round or none, unless the items are strings.

  The repair works in template files, heredocs and plain configuration. It repairs the whole file, the faults of
  `expression-syntax` included, and is written only if the file then parses.
DOC
)

rule "configuration" {
  inside = "file"
  repair_file { faults = ["directive"] }
}

rule "template" {
  match = templatefile(_path, _variables)
  repair_template { faults = ["directive"] }
}

example "list" {
  before = {
    "main.tf" = <<-HCL
      output "compose" {
        value = templatefile("${path.module}/compose.tpl", { debug = true, ports = [80, 443] })
      }
    HCL
    "compose.tpl" = unescape(<<-TPL
      $${yamlencode({
        ports = [
          22,
          %%{ if debug ~}
          5005,
          %%{ endif ~}
          %%{ for port in ports ~}
          port,
          %%{ endfor ~}
        ]
      })}
    TPL
    )
  }
  after = {
    "compose.tpl" = <<-TPL
      ${yamlencode({
        ports = concat(
          [22],
          debug ? [5005] : [],
          [for port in ports : port],
        )
      })}
    TPL
  }
}
