"""Each type of model, stated a second time. To add one, write its `Route` and name it here."""

from importlib import import_module

from dosefind.core.ladder import Ladder
from dosefind.models.model import Model
from dosefind.verification.patients import Patients
from dosefind.verification.routes.route import Route

ROUTES = {
    "crm": "dosefind.verification.routes.crm:CRMRoute",
    "blrm": "dosefind.verification.routes.blrm:BLRMRoute",
    "ordinal": "dosefind.verification.routes.ordinal:OrdinalRoute",
    "emax": "dosefind.verification.routes.emax:EmaxRoute",
    "efftox": "dosefind.verification.routes.efftox:EffToxRoute",
    "beta": "dosefind.verification.routes.beta:BetaRoute",
    "curves": "dosefind.verification.routes.curves:CurvesRoute",
    "combination": "dosefind.verification.routes.joint:JointRoute",
    "hierarchical": "dosefind.verification.routes.joint:JointRoute",
}


def route_for(model: Model, ladder: Ladder, patients: Patients) -> Route:
    module, _, attribute = ROUTES[model.type].partition(":")
    route: Route = getattr(import_module(module), attribute)(model, ladder, patients)
    return route
