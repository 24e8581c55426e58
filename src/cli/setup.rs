//! The flags that choose the configuration and the prices.

use std::path::PathBuf;

use anyhow::ensure;
use ctxlint::catalog::{Catalog, Model, Price};
use ctxlint::config::Config;
use ctxlint::model::Billing;

#[derive(clap::Args)]
pub struct ConfigArgs {
    /// Read this file, not the nearest ctxlint.toml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct SetupArgs {
    /// Dollars per million input and output tokens, for models with no known price
    #[arg(long, value_name = "IN,OUT")]
    price: Option<Price>,
    #[command(flatten)]
    config: ConfigArgs,
}

impl ConfigArgs {
    pub fn load(&self) -> anyhow::Result<Config> {
        Ok(Config::load(self.config.as_deref())?)
    }
}

impl SetupArgs {
    pub fn load(&self) -> anyhow::Result<(Config, Catalog)> {
        let config = self.config.load()?;
        let catalog = Catalog::new(config.overrides(self.price));
        Ok((config, catalog))
    }
}

/// A model that the user named, at today's list price.
pub fn priced_model(catalog: &Catalog, name: &str) -> anyhow::Result<Model> {
    let model = catalog.model(name, Billing::default());
    ensure!(
        model.at(None).tariff.is_some(),
        "no price is known for `{name}`: give its exact id, such as claude-sonnet-4-6, or its \
         dollars per million tokens with --price IN,OUT"
    );
    Ok(model)
}
