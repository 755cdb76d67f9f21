description = "Line comments start with `#`, not `//`."
same_plan   = true

doc = <<-MD
  Both mean the same, and Terraform's style guide asks for `#`. A file gets one finding, at its first such
  comment. Block comments stay, and so does a `//` in a string, a heredoc or another comment.
MD

opt_in = true

rule "slashes" {
  inside = "file"
  hash_comments {}
}

example "comments-only" {
  before = <<-HCL
    // The status page.
    locals {
      url = "https://example.com/health" // polled each minute
    }
  HCL
  after  = <<-HCL
    # The status page.
    locals {
      url = "https://example.com/health" # polled each minute
    }
  HCL
}
