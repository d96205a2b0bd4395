package gatecall;

import io.apicurio.common.apps.config.DynamicConfigPropertyList;
import java.util.ArrayList;
import javax.enterprise.inject.Produces;
import javax.inject.Singleton;

/** Takes the place of a build step that is not on Maven Central. It lists the settings that the admin UI can edit. */
@Singleton
public class NoDynamicSettings {
    @Produces
    @Singleton
    DynamicConfigPropertyList none() {
        return new DynamicConfigPropertyList(new ArrayList<>());
    }
}
