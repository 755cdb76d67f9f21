//! The functions that Terragrunt adds to Terraform's.

use super::scope::{FileScope, outside};
use crate::eval::{self, Value};
use crate::model::path;
use crate::syntax::Node;

impl<'a> FileScope<'a> {
    /// `None` for a function that is not Terragrunt's own.
    pub(super) fn call(&self, name: &str, arguments: &[Value]) -> Option<Value> {
        let first = arguments.first().and_then(Value::as_str);
        let text = |text: String| Value::from(text.as_str());
        let commands = |names: &str| Some(Value::tuple(names.split(' ').map(Value::from)));
        let known = match name {
            "get_terragrunt_dir" => Some(self.absolute(self.folder())),
            "get_original_terragrunt_dir" => Some(self.absolute(self.unit)),
            "get_repo_root" => Some(self.absolute("")),
            "get_path_to_repo_root" => Some(text(path::relative(self.folder(), ""))),
            "get_path_from_repo_root" => Some(text(path::relative("", self.folder()))),
            "get_parent_terragrunt_dir" => self.parent(first).map(|parent| self.absolute(parent)),
            "path_relative_from_include" => self
                .parent(first)
                .map(|parent| text(path::relative(self.folder(), parent))),
            "path_relative_to_include" => self
                .parent(first)
                .map(|parent| text(path::relative(parent, self.folder()))),
            "find_in_parent_folders" => self.find_in_parent_folders(arguments),
            "read_terragrunt_config" => self.read_configuration(arguments),
            "read_tfvars_file" => first.and_then(|written| self.read_var_file(written)),
            "mark_as_read" => arguments.first().cloned(),
            "get_terraform_commands_that_need_vars" => {
                commands("apply console destroy import plan push refresh")
            }
            "get_terraform_commands_that_need_input" => commands("apply import init plan refresh"),
            "get_terraform_commands_that_need_locking" => {
                commands("apply destroy import plan refresh taint untaint")
            }
            "get_terraform_commands_that_need_parallelism" => commands("apply plan destroy"),
            "run_cmd" | "sops_decrypt_file" => None,
            _ if name.starts_with("get_") => None,
            _ => return None,
        };
        Some(known.unwrap_or_else(|| outside(format!("Terragrunt's {name}()"))))
    }

    /// The folder of the included file: this one, the only one that it includes, or the one with this label.
    fn parent(&self, label: Option<&str>) -> Option<&'a str> {
        let includes: Vec<Node<'a>> = self.file.root().blocks("include").collect();
        let file = match includes[..] {
            [] => self.file,
            [only] => self.included_by(only)?,
            _ => self.included_by(*includes.iter().find(|block| block.label(0) == label)?)?,
        };
        Some(path::folder(file.path()))
    }

    fn find_in_parent_folders(&self, arguments: &[Value]) -> Option<Value> {
        let name = arguments
            .first()
            .map_or(Some("terragrunt.hcl"), Value::as_str)?;
        for folder in path::upwards(self.folder()).skip(1) {
            let candidate = path::join(folder, name)?;
            if self.sources.contains(&candidate) || self.sources.below(&candidate).next().is_some()
            {
                return Some(self.absolute(&candidate));
            }
            if self.sources.is_behind_link(&candidate) {
                return None;
            }
        }
        arguments.get(1).cloned()
    }

    fn read_configuration(&self, arguments: &[Value]) -> Option<Value> {
        let named = self.locate(self.folder(), arguments.first()?.as_str()?)?;
        let in_folder = path::child(&named, "terragrunt.hcl");
        match self
            .sources
            .hcl_file(&named)
            .or(self.sources.hcl_file(&in_folder))
        {
            Some(file) if file.is_json() => None,
            Some(file) => Some(self.enter(file, None)?.configuration()),
            None if self.sources.is_unlisted(&named) => None,
            None => arguments.get(1).cloned(),
        }
    }

    fn read_var_file(&self, written: &str) -> Option<Value> {
        let file = self
            .sources
            .hcl_file(&self.locate(self.folder(), written)?)?;
        if file.error().is_some() || file.is_encrypted() {
            return None;
        }
        let mut values = Vec::new();
        for argument in file.root().arguments() {
            values.push((
                argument.name().to_owned(),
                eval::constant(argument.value()).ok()?,
            ));
        }
        eval::call("jsonencode", &[Value::object(values)], self).ok()
    }
}
